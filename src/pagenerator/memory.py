"""Keeping memory flat and cheap over a long run, though no two batches have one shape."""

import ctypes
import gc
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def limit_kernel_caches() -> None:
    """Cap the kernels that oneDNN keeps, one for each shape. Call this before the model runs.

    With its default of 1,024, memory creeps up for tens of thousands of requests.
    """
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "128")


def release_freed_memory() -> None:
    """Give the holes in the heap back to the system, which glibc never does unasked."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)


@contextmanager
def reused_memory() -> Iterator[None]:
    """Have glibc keep freed memory until `release_freed_memory` is called.

    By default it hands each large tensor back to the kernel, which then zeroes the same pages
    again at every step. If it never did, the heap's holes would add up over a long run.
    """
    _set_malloc(mappings=0, kept_bytes=2**31 - 1)
    try:
        yield
    finally:
        _set_malloc(mappings=65_536, kept_bytes=2**26)  # as far as glibc raises it by itself
        release_freed_memory()


@contextmanager
def without_collection() -> Iterator[None]:
    """Pause the cycle collector, which would walk millions of new objects again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _set_malloc(mappings: int, kept_bytes: int) -> None:
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_MAX, mappings)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, kept_bytes)
