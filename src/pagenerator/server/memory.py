"""Keeping a long-running server's memory flat, though no two of its batches have one shape."""

import ctypes
import os
import platform


def limit_kernel_caches() -> None:
    """Cap the kernels that oneDNN keeps, one for each shape. Call this before the model runs.

    With its default of 1,024, memory creeps up for tens of thousands of requests.
    """
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "128")


def release_freed_memory() -> None:
    """Give the holes in the heap back to the system, which glibc never does unasked."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
