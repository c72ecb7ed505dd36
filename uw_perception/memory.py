"""The process's memory."""

import ctypes
import sys

import psutil

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def keep_freed_memory() -> None:
    """Have glibc reuse frame-sized blocks: mapping them afresh costs a page fault every 4 kB, on every frame."""
    if sys.platform == "linux":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 2**25)
        mallopt(M_TRIM_THRESHOLD, 2**27)


def resident_mb() -> float:
    return psutil.Process().memory_info().rss / 1e6
