"""Digests of the library's source, so that cached machine code is never stale.

Numba detects edits only in the file of the cached function, not in the functions that it calls.
"""

import functools
import hashlib
import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path

_IMPORT_ROOT = Path(__file__).parents[2]
# Compiled code reads only globals, so only unindented imports matter. A literal prefix is found
# several times faster than "^".
_IMPORT_PATTERN = re.compile(r"\nfrom (rlbook_lib[\w.]*) import (\([^)]*\)|.*)")
_NAME_PATTERN = re.compile(r"#.*|(\w+)(?: as \w+)?")
_specs: dict[str, object] = {}
_sources: dict[str, str] = {}
_dependencies: dict[str, set[str]] = {}


def is_library_module(module: str) -> bool:
    """Return whether the dotted name `module` is inside `rlbook_lib`."""
    return module.startswith("rlbook_lib.")


def record_source(module: str) -> None:
    """Store the source of `module` and of its dependencies.

    Call this at import time: by the time that the module is compiled, its file may have changed.
    """
    # Each import or reload of a module creates a spec, so its file is read once for each.
    spec = getattr(sys.modules.get(module), "__spec__", None)
    if spec is not None and _specs.get(module) is spec:
        return
    _specs[module], source = spec, _read_source(module)
    if _sources.get(module) == source:
        return
    _sources[module] = source
    _dependencies[module] = {
        _find_defining_module(parent, name)
        for parent, names in _IMPORT_PATTERN.findall(source)
        for name in _NAME_PATTERN.findall(names)
        if name
    }
    for dependency in _dependencies[module]:
        if dependency not in _sources:
            record_source(dependency)


def record_lazy_import(module: str, dependency: str) -> None:
    """Record that the compiled code of `module` depends on a module that a function imports."""
    record_source(module)
    record_source(dependency)
    _dependencies[module].add(dependency)


def get_recorded_source(module: str) -> str:
    """Return the source of `module` as it was imported."""
    return _sources[module].removeprefix("\n")


def compute_cache_key(modules: Iterable[str]) -> str:
    """Return a digest of the recorded `modules` and their transitive dependencies."""
    visited: set[str] = set()
    stack = list(modules)
    while stack:
        module = stack.pop()
        if module not in visited:
            visited.add(module)
            stack += _dependencies[module]
    text = "\0".join(_sources[module] for module in sorted(visited))
    return hashlib.sha256(text.encode()).hexdigest()[:16]


@functools.cache
def _get_path(module: str) -> str:
    path = "/".join([str(_IMPORT_ROOT), *module.split(".")])  # `Path` is five times slower.
    return f"{path}/__init__.py" if os.path.isdir(path) else f"{path}.py"


def _read_source(module: str) -> str:
    with open(_get_path(module), "rb", buffering=0) as file:
        return "\n" + file.read().decode()


@functools.cache
def _list_package_imports(package: str) -> list[tuple[str, str]]:
    """A package with lazy exports lists them in its stub file, as relative imports."""
    stub_path = Path(_get_path(package)).with_suffix(".pyi")
    if not stub_path.exists():
        return _IMPORT_PATTERN.findall(_read_source(package))
    source = stub_path.read_text("utf-8").replace("from . ", f"from {package} ")
    return _IMPORT_PATTERN.findall("\n" + source.replace("from .", f"from {package}."))


@functools.cache
def _find_defining_module(parent: str, name: str) -> str:
    """Resolve `from parent import name`, where `name` may be a submodule or a re-export."""
    if not _get_path(parent).endswith("/__init__.py"):
        return parent
    for origin, names in _list_package_imports(parent):
        if origin != parent and name in re.findall(r"\w+", names):
            return parent if " as " in names else _find_defining_module(origin, name)
    submodule = f"{parent}.{name}"
    return submodule if os.path.exists(_get_path(submodule)) else parent
