"""Gives freed memory back to the operating system."""

import ctypes
import sys


def release_memory() -> None:
    """glibc keeps what each thread has freed, which would add to the peak of the next large job."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
