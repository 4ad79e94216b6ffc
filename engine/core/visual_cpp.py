"""Checks for Microsoft's Visual C++ runtime, which onnxruntime, CTranslate2 and torch need on Windows."""

import ctypes
import sys

from engine.core.errors import VISUAL_CPP_MESSAGE, UserError

# Their wheels import these and do not bundle them. The last one is new in version 14.38.
REQUIRED_LIBRARIES = ("msvcp140", "msvcp140_1", "msvcp140_atomic_wait", "vcruntime140_threads")


def require_visual_cpp_runtime() -> None:
    if sys.platform == "win32":
        try:
            for name in REQUIRED_LIBRARIES:
                ctypes.CDLL(f"{name}.dll")
        except OSError:
            raise UserError(VISUAL_CPP_MESSAGE) from None
