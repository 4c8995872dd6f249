"""Creating Numba dispatchers, with an on-disk cache for the library's own code."""

import contextlib
import functools
import gc
import importlib.util
import inspect
import os
import pickle
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rlbook_lib.jit.cache_key import compute_cache_key, is_library_module, record_source
from rlbook_lib.jit.diagnostics import translate_allocation_errors
from rlbook_lib.jit.extensions import register_pending
from rlbook_lib.jit.registry import Function, get_body
from rlbook_lib.jit.type_cache import memoise_typeof

# It is imported lazily, so the cache key does not find it among the dependencies.
_PIPELINE_MODULE = "rlbook_lib.jit.pipeline"
_compilation_seconds = 0.0


@functools.cache
def is_compiler_available() -> bool:
    """Return whether Numba is installed and not disabled by `NUMBA_DISABLE_JIT`."""
    if os.environ.get("NUMBA_DISABLE_JIT", "").strip() not in ("", "0"):
        return False
    try:
        return importlib.util.find_spec("numba") is not None
    except ImportError:
        return False


def get_compilation_seconds() -> float:
    """Return the CPU time that this process has spent compiling and loading machine code.

    It includes the time of interpreting a `DeferredFunction`, which is also a cost of starting up.
    """
    return _compilation_seconds


@functools.cache
def compile_function(function: Function, classes: tuple[type, ...] = ()) -> Function:
    """Return a dispatcher for `function`, whose arguments contain instances of `classes`."""
    with measure_compilation(), _pause_garbage_collection():
        import numba

        if numba.config.DISABLE_JIT:  # A configuration file can set this too.
            return get_body(function)
        from rlbook_lib.jit.pipeline import EntryPipeline

    options: dict[str, Any] = {"nogil": True, "no_cfunc_wrapper": True}
    is_kernel = get_body(function) is not function
    if not is_kernel:
        options["pipeline_class"] = EntryPipeline

    def entry(*arguments: Any) -> Any:
        return function(*arguments)

    modules = {
        __name__,
        _PIPELINE_MODULE,
        function.__module__,
        *(cls.__module__ for cls in classes),
    }
    dispatcher = numba.njit(entry, **options)
    compile_signature = dispatcher.compile
    # A cache entry for a user's class would go stale, and fail to load once its module is gone.
    if all(map(is_library_module, modules)):
        # Numba names the cache files after `__qualname__`.
        entry.__qualname__ = f"{function.__name__}_{compute_cache_key(modules)}"
        with contextlib.suppress(RuntimeError):  # No cache directory is writable.
            dispatcher = numba.njit(entry, cache=True, **options)
            dispatcher._cache.load_overload = functools.partial(_load_overload, dispatcher._cache)
            directory = Path(dispatcher.stats.cache_path)
            compile_signature = functools.partial(
                _compile_with_cache, dispatcher.compile, directory, entry.__qualname__
            )

    def compile_and_measure(signature: object) -> object:
        with measure_compilation(), translate_allocation_errors(), _pause_garbage_collection():
            return compile_signature(signature)

    _defer_extensions(dispatcher)
    dispatcher.compile = compile_and_measure
    dispatcher.typeof_pyval = memoise_typeof(dispatcher.typeof_pyval)
    return dispatcher


def has_machine_code(dispatcher: Any) -> bool:
    """Return whether a result of `compile_function` has code in memory or in the on-disk cache."""
    if inspect.isfunction(dispatcher):  # The compiler is disabled.
        return False
    if dispatcher.overloads:
        return True
    directory, name = dispatcher.stats.cache_path, dispatcher.py_func.__qualname__
    return directory is not None and any(Path(directory).glob(f"*.{name}-*.nbi"))


def _defer_extensions(dispatcher: Any) -> None:
    """Register extensions on a cache miss, since only the compiler needs them.

    Numba finds those of other packages by reading the metadata of all that are installed.
    """
    from numba.core import entrypoints

    run_compiler = dispatcher._compiler.compile

    def register_and_compile(*arguments: Any) -> Any:
        entrypoints.init_all()
        register_pending()
        return run_compiler(*arguments)

    dispatcher._compilation_chain_init_hook = lambda: None
    dispatcher._compiler.compile = register_and_compile


def _load_overload(cache: Any, signature: object, context: object) -> object:
    """Load cached machine code, with only the runtime symbols that it can refer to.

    Numba's own method first imports all of its compiler and `scipy.linalg`, which takes 0.3 s.
    """
    import numba.cpython.hashing  # noqa: F401  It defines the symbols of the hash secret.
    from numba.core.runtime import rtsys

    rtsys.initialize(context)
    return cache._load_overload(signature, context)


def _compile_with_cache(
    compile_signature: Function, directory: Path, name: str, signature: object
) -> object:
    from filelock import FileLock

    # Two processes that add to one cache index concurrently can swap their entries.
    with FileLock(directory / f"{name}.lock"):
        try:
            return compile_signature(signature)
        # A cache file is truncated, or it refers to a class that has since moved.
        except EOFError, pickle.UnpicklingError, ImportError, AttributeError:
            for path in directory.glob(f"*.{name}-*.nb[ci]"):
                path.unlink()
            return compile_signature(signature)


@contextlib.contextmanager
def _pause_garbage_collection() -> Iterator[None]:
    """It would scan Numba's growing modules and IR many times, and free little."""
    # Only the thread that finds it enabled may change it, or a race could leave it disabled.
    if was_enabled := gc.isenabled():
        gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextlib.contextmanager
def measure_compilation() -> Iterator[None]:
    """Add the body's CPU time to `get_compilation_seconds`. Nested uses count once."""
    global _compilation_seconds
    previous_seconds, start_time = _compilation_seconds, time.process_time()
    try:
        yield
    finally:
        _compilation_seconds = previous_seconds + time.process_time() - start_time


record_source(__name__)
record_source(_PIPELINE_MODULE)
