"""Code generation: kernels that LLVM compiles for the CPU, and CuPy for the GPU.

loops        which operations can share one loop nest
expressions  the statements of such a loop
gpu, cpu     the code for those statements
intrinsics   NumPy's elementwise functions on the CPU
elementary   those among them that need a polynomial
products     matrix products and convolutions on the CPU
tasks        how a kernel is divided for the threads
interpreter  the native code that runs a table of kernels
llvm         a small builder of LLVM code, which the CPU's kernels are written with
jit, cache   compile a kernel, and keep it on disk
"""
