"""What glibc does with freed memory."""

import ctypes
import platform

# From glibc's malloc.h.
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def keep_freed_memory() -> None:
    """By default glibc returns large blocks at once, and faulting them in again takes half of a large batch's time."""
    if _GLIBC:
        _GLIBC.mallopt(_MMAP_THRESHOLD, 32 << 20)
        _GLIBC.mallopt(_TRIM_THRESHOLD, 80 << 20)


def share_one_heap() -> None:
    """Else each thread that once did large work keeps freed memory in an arena of its own, so the total creeps up."""
    if _GLIBC:
        _GLIBC.mallopt(_ARENA_MAX, 1)


def return_freed_memory() -> None:
    """Also from between the blocks that are in use, which glibc never does by itself."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
