"""Gives freed memory back to the system, which glibc does not do unasked."""

import ctypes
import platform


def trim() -> None:
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
