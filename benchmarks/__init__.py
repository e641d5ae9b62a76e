"""Speed beside PyTorch and JAX, and how time and memory grow. See docs/performance.md."""
