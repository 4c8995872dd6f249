"""All code that knows Numba: one source text, run compiled or interpreted.

`compilable` and `kernel` mark code that may be compiled. `specialise` compiles an algorithm for
its arguments, and `call_kernel` and `DeferredFunction` compile once that saves time.
`make_checked_function` compiles a user's code with Python's semantics. Without Numba, as in a
browser, everything runs interpreted.
"""

from rlbook_lib.jit.cache_key import is_library_module
from rlbook_lib.jit.checked.data import UnsupportedCodeError
from rlbook_lib.jit.checked.function import CheckedFunction, make_checked_function
from rlbook_lib.jit.compiler import get_compilation_seconds, is_compiler_available
from rlbook_lib.jit.decorators import compilable, kernel
from rlbook_lib.jit.deferral import DeferredFunction
from rlbook_lib.jit.diagnostics import CompilationError
from rlbook_lib.jit.dispatch import (
    call_kernel,
    find_uncompilable_user_classes,
    get_compilation_error,
    specialise,
)
from rlbook_lib.jit.extensions import load_tuple, replace_item, unsigned
from rlbook_lib.jit.hints import mark_cold_path, prefetch_entry
from rlbook_lib.jit.interpreter import prepare_for_interpreter, scalar_access
from rlbook_lib.jit.interrupts import call_interruptibly
from rlbook_lib.jit.intrinsics import shared_kernel
from rlbook_lib.jit.matrices import (
    ACCUMULATE,
    ADD_BIAS,
    ADD_BIAS_RELU,
    MASK,
    flatten_matrix,
    multiply_matrices,
    view_matrix,
)
from rlbook_lib.jit.registry import get_methods, is_compilable

__all__ = [
    "ACCUMULATE",
    "ADD_BIAS",
    "ADD_BIAS_RELU",
    "MASK",
    "CheckedFunction",
    "CompilationError",
    "DeferredFunction",
    "UnsupportedCodeError",
    "call_interruptibly",
    "call_kernel",
    "compilable",
    "find_uncompilable_user_classes",
    "flatten_matrix",
    "get_compilation_error",
    "get_compilation_seconds",
    "get_methods",
    "is_compilable",
    "is_compiler_available",
    "is_library_module",
    "kernel",
    "load_tuple",
    "make_checked_function",
    "mark_cold_path",
    "multiply_matrices",
    "prefetch_entry",
    "prepare_for_interpreter",
    "replace_item",
    "scalar_access",
    "shared_kernel",
    "specialise",
    "unsigned",
    "view_matrix",
]
