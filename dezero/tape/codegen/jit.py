"""Compile a kernel to machine code with LLVM, through llvmlite, and keep the result on disk."""

import functools
import hashlib
import importlib
import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from dezero.tape.codegen import cache
from dezero.tape.codegen.llvm import Code

# It writes the code of a kernel. Its `repr` says all that the code depends on.
Generator = Callable[[Code], None]

_lock = threading.RLock()  # LLVM is not thread-safe
if hasattr(os, "register_at_fork"):  # a child must not inherit another thread's compilation
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def available() -> bool:
    try:
        version = importlib.import_module("llvmlite").__version__
    except ImportError:
        return False
    return tuple(map(int, version.split(".")[:2])) >= (0, 45)


class Processor(NamedTuple):
    triple: str
    model: str
    features: str

    @property
    def vector_bytes(self) -> int:
        return 64 if "+avx512f" in self.features else 32 if "+avx" in self.features else 16

    @property
    def registers(self) -> int:
        """How many vector registers there are."""
        return 16 if self.triple.startswith("x86") and self.vector_bytes < 64 else 32


@functools.cache
def _llvm() -> Any:
    llvm = importlib.import_module("llvmlite.binding")
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.initialize_native_asmparser()
    return llvm


@functools.cache
def processor() -> Processor:
    with _lock:
        llvm = _llvm()
        features = llvm.get_host_cpu_features().flatten()
        return Processor(llvm.get_process_triple(), llvm.get_host_cpu_name(), features)


def _target_machine() -> Any:
    triple, model, features = processor()
    target = _llvm().Target.from_triple(triple)
    return target.create_target_machine(model, features, opt=2, jit=True)


@functools.cache
def _engine() -> Any:
    """It links machine code into this process, and owns it."""
    return _llvm().create_mcjit_compiler(_llvm().parse_assembly(""), _target_machine())


_addresses: dict[Generator, int] = {}


def address(generate: Generator) -> int:
    """The address of a kernel's machine code."""
    if generate not in _addresses:
        with _lock:
            _addresses[generate] = _addresses.get(generate) or _load(generate)
    return _addresses[generate]


def _load(generate: Generator) -> int:
    version = importlib.import_module("llvmlite").__version__
    description = repr((generate, processor(), version, _own_source()))
    key = hashlib.sha256(description.encode()).hexdigest()[:32]
    name, engine = f"dezero_kernel_{key}", _engine()
    if (machine_code := cache.load(key)) is None:
        generate(code := Code())
        cache.store(key, machine_code := _compile(code.module(name)))
    engine.add_object_file(_llvm().ObjectFileRef.from_data(machine_code))
    engine.finalize_object()
    return int(engine.get_function_address(name))


def _compile(text: str) -> bytes:
    llvm, machine = _llvm(), _target_machine()
    module = llvm.parse_assembly(text)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    # The code has its vectors already, so only a few quick passes are needed.
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_instruction_combine_pass()
    passes.add_simplify_cfg_pass()
    passes.add_loop_rotate_pass()
    passes.run(module, llvm.create_pass_builder(machine, llvm.PipelineTuningOptions(1)))
    return bytes(machine.emit_object(module))


@functools.cache
def _own_source() -> str:
    """A hash of this folder, so that a change to it invalidates the cache."""
    files = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()
