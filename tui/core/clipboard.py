"""Writes the operating system's clipboard, for terminals that ignore OSC 52.

pyperclip runs in a child process, since its helper programs can hang and print over the screen.
"""

import os
import subprocess
import sys
import time

TIMEOUT_SECONDS = 10
READ_ATTEMPT_COUNT = 10  # xclip returns before it owns the selection
READ_INTERVAL_SECONDS = 0.1


def write_system_clipboard(text: str) -> bool:
    """Return True only if `text` was read back from the clipboard."""
    if "SSH_CONNECTION" in os.environ:  # the user's clipboard is on another computer
        return False
    try:
        subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=text.encode(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=TIMEOUT_SECONDS,
            start_new_session=True,  # xclip serves the text, so it must outlive the terminal
            check=True,
        )
    except subprocess.SubprocessError:
        return False
    return True


def _copy_and_verify(text: str) -> bool:
    import pyperclip

    if sys.platform == "linux":
        pyperclip.set_clipboard("xclip")  # on Wayland too: wl-copy buffers the text in a file under /tmp
    pyperclip.copy(text)
    for _attempt in range(READ_ATTEMPT_COUNT):
        if pyperclip.paste() == text:
            return True
        time.sleep(READ_INTERVAL_SECONDS)
    return False


if __name__ == "__main__":
    sys.exit(0 if _copy_and_verify(sys.stdin.buffer.read().decode()) else 1)
