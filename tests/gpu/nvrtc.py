"""Compiling CUDA source for an H100 without one. This checks syntax and types, never results.

CuPy's public ways to compile all ask for a device, so this takes a private one.
"""

import functools

import pytest

from tests.gpu import real

if real.cupy is not None:
    from cupy._core import core
    from cupy.cuda.compiler import CompileException, _NVRTCProgram
    from cupy_backends.cuda.libs import nvrtc

_HEADERS = ("complex.cuh", "carray.cuh", "atomics.cuh", "math_constants.h", "float16.cuh")


class BadKernel(Exception):
    """The compiler refused the source. The message is its log."""


@functools.cache
def _options():
    """CuPy's own compiler options, or None without the compiler and CUDA's headers."""
    if real.cupy is None:
        return None
    try:
        nvrtc.getVersion()
        options = core.assemble_cupy_compiler_options(())
        if hasattr(core, "add_cupy_include_dirs"):  # CuPy 14.3 adds the headers' folders separately
            options = core.add_cupy_include_dirs(core.add_runtime_include_dirs(options))
    except (RuntimeError, OSError):
        return None
    return (*options, "-arch=sm_90", "--device-as-default-execution-space")


needs_nvrtc = pytest.mark.skipif(
    _options() is None,
    reason="needs cupy-cuda13x, nvidia-cuda-nvrtc==13.0.* and nvidia-cuda-runtime==13.0.*",
)


def compile_sm90(source):
    """The machine code for some CUDA source."""
    try:
        return _NVRTCProgram(source, method="cubin").compile(_options())[0]
    except CompileException as error:
        raise BadKernel(f"{error}\n{source}") from None


def elementwise_source(in_params, out_params, operation, name="kernel", preamble="", T="float"):
    """Nearly what CuPy makes of an ElementwiseKernel's arguments, taking each as a 1-D array."""
    kernel = real.cupy.ElementwiseKernel(in_params, out_params, operation, name, preamble=preamble)
    params = kernel.in_params + kernel.out_params
    arguments = "".join(
        f"CArray<{p.ctype}, 1, true, true> {'' if p.raw else '_raw_'}{p.name}, " for p in params
    )
    references = "".join(
        f"{'const ' * p.is_const}{p.ctype} &{p.name} = _raw_{p.name}[_ind.get()];\n"
        for p in params
        if not p.raw
    )
    includes = "".join(f"#include <cupy/{header}>\n" for header in _HEADERS)
    return (
        f"{includes}typedef {T} T;\n{preamble}\n"
        f'extern "C" __global__ void {name}({arguments}CIndexer<1> _ind) {{\n'
        f"CUPY_FOR(i, _ind.size()) {{\n_ind.set(i);\n{references}{operation};\n}}\n}}\n"
    )
