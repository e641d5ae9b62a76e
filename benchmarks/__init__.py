"""Speed beside PyTorch, and how time and memory grow. docs/performance.md has the method."""
