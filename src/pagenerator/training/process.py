"""What training changes about its process while it runs."""

import ctypes
import platform
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


@contextmanager
def deferred_interrupts() -> Iterator[threading.Event]:
    """Let the first Ctrl-C or SIGTERM only set an event, so that the run can stop between steps."""
    interrupted = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield interrupted
        return

    def defer(number: int, _: object) -> None:
        if interrupted.is_set() and number == signal.SIGINT:
            raise KeyboardInterrupt
        interrupted.set()

    before = {number: signal.signal(number, defer) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield interrupted
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def reused_memory() -> Iterator[Callable[[], object]]:
    """Have glibc keep freed memory until the function that this yields is called.

    By default it hands each large tensor back to the kernel, which then zeroes the same pages
    again at every step. If it never did, the heap's holes would add up over a long run.
    """
    if platform.libc_ver()[0] != "glibc":
        yield lambda: None
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_MAX, 0)
    libc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)
    try:
        yield lambda: libc.malloc_trim(0)
    finally:
        libc.mallopt(_M_MMAP_MAX, 65_536)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**26)  # as far as glibc raises it by itself
        libc.malloc_trim(0)
