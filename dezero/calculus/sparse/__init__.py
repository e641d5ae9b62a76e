"""Sparse Jacobians and Hessians. SciPy is imported when one is first asked for.

structure   what a graph computes, without its values
pattern     from that, which results can depend on which inputs
coloring    which columns or rows can share one pass
assembly    the passes, and the sparse matrix
derivative  the function that users get, which reuses the pattern
"""
