"""Numba compilation, cached on disk and announced when the cache is cold."""

from __future__ import annotations

import functools
import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

_Function = TypeVar("_Function", bound=Callable[..., Any])


def _compiler(**options: bool) -> Callable[[_Function], _Function]:
    compile_ = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    return cast(Callable[[_Function], _Function], compile_)


def kernel(function: _Function) -> _Function:
    """Compile a function that Python calls, and that may allocate arrays."""
    return _compiler(cache=True)(function)


def lean_kernel(function: _Function) -> _Function:
    """Compile a function that Python calls, and that allocates nothing.

    It then counts no references to its arrays, which would cost more than a small step's work.
    """
    return _compiler(cache=True, _nrt=False)(function)


def inlined(function: _Function) -> _Function:
    """Compile a helper that only kernels call, and that allocates nothing.

    Passing a tuple of arrays copies all of them, so the helper is merged into its callers.
    """
    return _compiler(_nrt=False, forceinline=True, no_cpython_wrapper=True)(function)


@functools.cache
def _announce() -> None:
    logging.getLogger("meshwright").warning(
        "Compiling the engines for this machine. This happens once; later runs start at once."
    )


class _CompileListener(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("meshwright"):
            _announce()

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileListener())
