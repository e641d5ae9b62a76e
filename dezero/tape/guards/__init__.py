"""Guards: find what else a step reads, and check before each replay that it is unchanged."""
