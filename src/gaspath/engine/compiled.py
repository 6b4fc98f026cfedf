"""The one way into Numba, which is imported only once a module defines an entry point.

Numba's own cache misses an edit to a callee in another file and would run stale physics, so each entry
point is cached in a folder named by a hash of its module and of every gaspath module that this imports.
"""

import hashlib
import os
import re
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])

# A division by zero gives infinity or NaN, which the solver backs away from. Of the fast-math
# liberties, only those that keep NaN and infinity are taken.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract", "arcp"}}
_IMPORT = re.compile(rb"^from gaspath\.([\w.]+) import", re.MULTILINE)
_PACKAGE = Path(__file__).parents[1]
_unregistered: list[Callable[..., Any]] = []


def physics(function: Function) -> Function:
    """Let entry points defined later call ``function``, which must not allocate. It stays plain Python."""
    _unregistered.append(function)
    return function


def entry_point(function: Function, *, callable_by_address: bool = False) -> Function:
    """Compile ``function`` on its first call, and keep the machine code in the user's cache folder.

    With ``callable_by_address`` it can be handed to a compiled loop as a ``numba.types.FunctionType``.
    """
    numba: Any = import_module("numba")

    while _unregistered:
        numba.extending.register_jitable(_nrt=False, no_cfunc_wrapper=True, **_OPTIONS)(_unregistered.pop())
    root = Path(os.environ.get("GASPATH_CACHE") or user_cache_path("gaspath", appauthor=False))
    before = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(root / "compiled" / source_hash(Path(function.__code__.co_filename)))
    try:
        dispatcher = numba.njit(cache=True, nogil=True, no_cfunc_wrapper=not callable_by_address, **_OPTIONS)(
            function
        )
    finally:
        numba.config.CACHE_DIR = before
    _announce_compiling(dispatcher)
    return dispatcher


def source_hash(module: Path) -> str:
    """A digest of a source file and of all gaspath modules that it imports, directly or not."""
    digest, seen, waiting = hashlib.sha256(), set(), [module]
    while waiting:
        path = waiting.pop()
        if path not in seen and path.is_file():
            seen.add(path)
            source = path.read_bytes()
            digest.update(source)
            for name in _IMPORT.findall(source):
                waiting.append(_PACKAGE.joinpath(*name.decode().split(".")).with_suffix(".py"))
    return digest.hexdigest()[:16]


def _announce_compiling(dispatcher: Any) -> None:
    """Say why the run waits. Numba raises the event only when the cache has no copy."""
    from numba.core import event

    class Notice(event.Listener):
        def on_start(self, happening: Any) -> None:
            if happening.data["dispatcher"] is dispatcher:
                _say_compiling()

        def on_end(self, happening: Any) -> None:
            pass

    event.register("numba:compile", Notice())


@cache
def _say_compiling() -> None:
    print(
        "Compiling the simulation for this computer. That takes up to half a minute, "
        "and happens only on the first run after an install.",
        file=sys.stderr,
    )
