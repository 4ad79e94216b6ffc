"""Disables library telemetry, Textual's debug log and core dumps."""

import os
import sys

OPT_OUT_ENVIRONMENT = {
    "ORT_DISABLE_TELEMETRY": "1",
    "USE_HUB_KERNELS": "NO",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_UPDATE_CHECK": "1",
    "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
    "DO_NOT_TRACK": "1",
}


def harden_process() -> None:
    """Call before importing libraries, which read these variables once. Child processes inherit it all."""
    os.environ.update(OPT_OUT_ENVIRONMENT)
    for name in [name for name in os.environ if name.startswith("TEXTUAL")]:
        del os.environ[name]  # its debug log records every keystroke, including the passphrase
    if sys.platform != "win32":
        import resource

        # Linux ignores a limit of 0 when dumps go to a crash reporter; 1 disables both those and files.
        hard_limit = resource.getrlimit(resource.RLIMIT_CORE)[1]
        limit = 1 if sys.platform == "linux" and hard_limit != 0 else 0
        resource.setrlimit(resource.RLIMIT_CORE, (limit, limit))
