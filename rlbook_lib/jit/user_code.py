"""Compiling a user's loop, so that every edit takes effect and a failure is reported in one line.

Numba treats the globals that a function reads as constants. Nothing here is cached on disk, and
within a process the loop is compiled again whenever one of those globals has changed.
"""

import hashlib
from collections.abc import Hashable, Iterable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from rlbook_lib.jit.cache_key import is_library_module
from rlbook_lib.jit.compiler import compile_function
from rlbook_lib.jit.diagnostics import CompilationError, summarise_error
from rlbook_lib.jit.extensions import register_pending
from rlbook_lib.jit.registry import CHECKED_OPTIONS, Function, get_methods, is_compilable, register

_compiled: dict[tuple[Function, tuple[type, ...]], tuple[object, Function]] = {}


def compile_user_function(function: Function, classes: tuple[type, ...]) -> Function:
    """As `compile_function`, for a function from outside the library."""
    if not is_compilable(function):
        raise CompilationError(
            f"{function.__name__} needs the decorator rl.algorithms.compilable; "
            "or give compiled=False to run it as Python"
        )
    description, key = _describe_user_code(function, classes), (function, classes)
    if key not in _compiled or _compiled[key][0] != description:
        _compiled[key] = description, _CompiledLoop(function, classes)
    return _compiled[key][1]


class _CompiledLoop:
    """Tries first without reference counting, which only a loop that allocates needs."""

    def __init__(self, loop: Function, classes: tuple[type, ...]) -> None:
        self._loop, self._classes, self._allocates = loop, classes, False
        self._dispatcher = self._create_dispatcher()

    def __call__(self, *arguments: Any) -> Any:
        try:
            return self._dispatcher(arguments)
        except CompilationError:
            if self._allocates:
                raise
        except (LookupError, ZeroDivisionError, ValueError) as error:
            name = self._loop.__name__
            error.add_note(f"With compiled=False, the traceback shows the line of {name}.")
            raise
        self._allocates = True
        self._dispatcher = self._create_dispatcher()
        return self(*arguments)

    def _create_dispatcher(self) -> Function:
        loop = self._loop

        def call_loop(arguments: tuple[Any, ...]) -> Any:
            return loop(*arguments)

        # Its callees inherit its options, and its module keeps it out of the on-disk cache.
        call_loop.__module__ = loop.__module__
        register(call_loop, call_loop, CHECKED_OPTIONS | {"_nrt": self._allocates})
        dispatcher: Any = compile_function(call_loop, self._classes)
        if dispatcher is call_loop:
            return call_loop
        compile_signature = dispatcher.compile

        def compile_or_explain(signature: object) -> object:
            _discard_machine_code(_describe_user_code(loop, self._classes))
            try:
                return compile_signature(signature)
            except Exception as error:
                raise CompilationError(
                    f"{loop.__name__} cannot be compiled: {summarise_error(error)}. It may use "
                    "numbers, tuples, NumPy arrays and functions that are decorated with "
                    "compilable. With compiled=False it runs as Python"
                ) from None

        dispatcher.compile = compile_or_explain
        return dispatcher


def _discard_machine_code(functions: Iterable[Function]) -> None:
    from numba.core.registry import cpu_target

    register_pending()
    cpu_target.typing_context.refresh()
    for function in functions:
        for template in cpu_target.typing_context.resolve_value_type(function).templates:
            template._impl_cache.clear()


def _describe_user_code(loop: Function, classes: tuple[type, ...]) -> dict[Any, Hashable]:
    """Map each of the user's functions that `loop` can reach to a key of its code and globals."""
    reachable: dict[Any, Hashable] = {}
    for root in (loop, *classes):
        _describe_value(root, (), reachable)
    return reachable


def _describe_value(value: Any, names: tuple[str, ...], reachable: dict[Any, Hashable]) -> Hashable:
    """Return a key that changes with `value`. The user's compilable code is added to `reachable`.

    `names` are the attributes that may be read from `value`.
    """
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
    if isinstance(value, int | float | complex | str | np.generic):
        return type(value).__name__, repr(value)
    if isinstance(value, tuple):
        return tuple(_describe_value(item, (), reachable) for item in (type(value), *value))
    if isinstance(value, ModuleType):
        attributes = vars(value)
        return tuple(
            _describe_value(attributes[name], names[:index] + names[index + 1 :], reachable)
            for index, name in enumerate(names)
            if name in attributes
        )
    if not isinstance(value, FunctionType | type):
        return id(value)
    if is_compilable(value) and not is_library_module(value.__module__):
        for function in get_methods(value).values() if isinstance(value, type) else [value]:
            if function not in reachable:
                reachable[function] = None  # It may be recursive.
                reachable[function] = _describe_function(function, reachable)
    return value


def _describe_function(function: Any, reachable: dict[Any, Hashable]) -> Hashable:
    names = tuple(dict.fromkeys(_iterate_names(function.__code__)))
    values = [function.__globals__[name] for name in names if name in function.__globals__]
    values += [cell.cell_contents for cell in function.__closure__ or ()]
    values.append(function.__defaults__)
    return function.__code__, *(_describe_value(value, names, reachable) for value in values)


def _iterate_names(code: CodeType) -> Iterator[str]:
    """Yield the global and attribute names in `code`, and in the functions nested in it."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iterate_names(constant)
