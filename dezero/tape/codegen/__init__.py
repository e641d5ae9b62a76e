"""Code generation: fused loops, compiled by Numba for the CPU and by CuPy for the GPU."""
