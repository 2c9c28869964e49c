"""Process-wide settings that make torch quicker on a CPU. None of them changes a result."""

import ctypes
import os
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def share_cores() -> None:
    """Let torch's idle threads sleep. It must be called before torch is imported.

    OpenMP's threads wait for each other by spinning. Beside another busy process, they spin through
    their turn on a core while the thread that they wait for has none.
    """
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "300")


def keep_freed_memory() -> None:
    """Stop glibc from handing each step's tensors back to the kernel, to be faulted in again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_TRIM_THRESHOLD, 2**30)
        mallopt(_M_MMAP_THRESHOLD, 2**25)  # the most that glibc allows
