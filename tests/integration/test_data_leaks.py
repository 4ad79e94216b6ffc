"""Runs the commands and the app with real models under strace, and checks sockets, arguments and files."""

import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from engine.audio import SAMPLE_RATE
from engine.core.settings import Settings, save_settings
from engine.vault.audio_files import load_tracks_by_name
from engine.vault.sqlcipher import open_connection
from engine.vault.track import read_packets
from models import store
from tests.support.fake_microphone import FileMicrophone
from tests.support.paths import REPOSITORY_ROOT
from tests.support.sample_audio import write_sample_clip
from tests.support.sample_vault import PASSPHRASE
from tests.support.vault_probes import read_files

pytestmark = pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")

TEXT_MARKERS = [
    "zxylophant",
    "quillfeather",
    "typedmarker",
    "notemarker",
    "namedfile",
    "panic attack",
    PASSPHRASE,
]
TRANSCRIPT = "T: What about Zxylophant?\nP: Zxylophant gives me a panic attack, and I cannot sleep.\n"
STRACE = ["strace", "-f", "-qq", "-y", "-xx", "-s", "65536", "-e", "signal=none", "-e"]
TRACED_SYSCALLS = "trace=socket,io_uring_setup,execve,openat,write,pwrite64,writev,pwritev,pwritev2"
CLI_ARGUMENTS = ["-c", "from tui.cli import main; main()"]


class TracedRunner:
    def __init__(self, root, microphone):
        self.root, self.trace, self.messages = root, [], ""
        self.home, self.input_directory, self.output_directory = (
            root / "home",
            root / "originals",
            root / "home" / "out",
        )
        for directory in (self.home / "tmp", self.input_directory, self.output_directory):
            directory.mkdir(parents=True)
        (root / "secret").write_text(PASSPHRASE)
        self.environment = {
            **{name: value for name, value in os.environ.items() if not re.match("CI$|XDG_|HF_|ORT_", name)},
            **microphone.environment,
            "HOME": str(self.home),
            "TMPDIR": str(self.home / "tmp"),
            "PYTHONPATH": str(REPOSITORY_ROOT),
            "PYTHONDONTWRITEBYTECODE": "1",
            "THERAPY_TUI_MODELS": str(store.get_root()),
            "THERAPY_TUI_PASSPHRASE_FILE": str(root / "secret"),
            "TEXTUAL_DEBUG": "1",
            "TEXTUAL_LOG": str(self.home / "textual.log"),
        }

    def run(self, *arguments, stdin="", expected_exit_code=0):
        trace_path = self.root / "trace"
        command = [*STRACE, TRACED_SYSCALLS, "-o", trace_path, sys.executable, *map(str, arguments)]
        result = subprocess.run(
            command,
            input=stdin,
            text=True,
            capture_output=True,
            env=self.environment,
            cwd=self.output_directory,
        )
        assert result.returncode == expected_exit_code, result.stdout + result.stderr
        self.messages += result.stderr
        with trace_path.open("rb") as lines:
            self.trace += [line.decode("unicode_escape").encode("latin-1") for line in lines]
        trace_path.unlink()
        return result.stdout

    def get_syscalls(self, name):
        return [line for line in self.trace if re.match(rb"\d+ +%b\(" % name, line)]


def extract_audio_markers(vault, original):
    """Return byte snippets of the audio in each representation: imported, stored and decoded."""
    waveforms, markers = [original], [b"OggS\0", b"WAVEfmt"]
    for track in load_tracks_by_name(vault.database).values():
        waveforms.append(np.concatenate(list(vault.audio.read_blocks(track.session_id)), axis=1)[0])
        with open_connection(vault.database.paths.get_audio_path(track.name), track.key) as db:
            markers += [packet[20:44] for packet in read_packets(db, 0)[::10] if len(packet) > 100]
    for samples in waveforms:
        snippets = [samples[offset : offset + 12] for offset in range(0, len(samples) - 12, SAMPLE_RATE // 2)]
        for snippet in (snippet for snippet in snippets if len(set(snippet)) > 10):
            markers += [snippet.tobytes(), (snippet / 32768).astype(np.float32).tobytes()]
    return markers


def run_all_commands(runner, port):
    save_settings(Settings(asr="tiny", language="en"))
    (runner.input_directory / "namedfile.txt").write_text(TRANSCRIPT)
    (runner.input_directory / "broken.json").write_text(
        '{"format": "therapy-tui/session", "version": "Zxylophant"}'
    )
    name = "Zoë Quillfeather\n"
    assert (
        len(
            runner.run(
                *CLI_ARGUMENTS, "import", runner.input_directory, stdin=name, expected_exit_code=1
            ).split()
        )
        == 2
    )
    assert "Zxylophant" in runner.run(*CLI_ARGUMENTS, "search", stdin="zxylo\n")
    output = runner.run("-m", "tests.support.app_scenario", port)
    assert "refused a connection" in output and "scenario was completed" in output, runner.messages
    assert "had to stop" in runner.messages
    runner.messages += output
    runner.run(*CLI_ARGUMENTS, "export", "--client", "-", "--for", "client", "--private-notes", stdin=name)
    runner.run(*CLI_ARGUMENTS, "export", "--all", "--for", "research", "--out", "study.zip")
    runner.run(*CLI_ARGUMENTS, "backup", runner.output_directory)
    runner.messages += runner.run(*CLI_ARGUMENTS, "audit", "--json") + runner.run(*CLI_ARGUMENTS, "doctor")
    runner.run(*CLI_ARGUMENTS, "verify")


def test_no_network_access_and_no_plaintext_leak(vault, tmp_path, tmp_path_factory):
    with (
        closing(FileMicrophone(tmp_path_factory.mktemp("sound"))) as microphone,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        runner = TracedRunner(tmp_path, microphone)
        original = write_sample_clip(runner.input_directory / "namedfile.wav", 12)
        run_all_commands(runner, listener.getsockname()[1])
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()

    network = [line for line in runner.get_syscalls(b"(socket|io_uring_setup)") if b"AF_UNIX" not in line]
    assert network and not [line for line in network if re.search(rb"\) += \d", line)]
    # The only attempts are the guard's self-test, once per address family, and the scenario's own.
    assert len(network) == 2 * sum(b"AF_INET6" in line for line in network) + 1

    allowed_paths = [
        vault.directory.parent,
        runner.output_directory,
        store.get_root(),
        microphone.pipe,
        "/dev/null",
    ]
    # Python's tempfile probes its directory by writing four fixed bytes.
    allowed_paths += [
        os.fsdecode(m[1])
        for line in runner.get_syscalls(b"write")
        if (m := re.search(b'<(.*)>, "blat", 4', line))
    ]
    written_paths = {
        Path(os.fsdecode(re.search(rb'"(.*?)"', line)[1]))
        for line in runner.get_syscalls(b"openat")
        if re.search(rb"O_WRONLY|O_RDWR", line) and b"= -1" not in line
    }
    assert [
        path
        for path in written_paths
        if not any(map((runner.output_directory / path).is_relative_to, allowed_paths))
    ] == []

    text_markers = [word.encode(encoding) for word in TEXT_MARKERS for encoding in ("utf-8", "utf-16-le")]
    audio_markers = extract_audio_markers(vault, original)

    def search_markers(data):
        lower = data.lower()
        return [word for word in text_markers if word in lower] + [
            marker for marker in audio_markers if marker in data
        ]

    writes = runner.get_syscalls(rb"p?write\w*")
    to_files = [line for line in writes if re.match(rb"[^(]*\(\d+</(?!dev/)", line)]
    to_pipes = b"".join(line for line in writes if re.match(rb"[^(]*\(\d+<pipe", line))
    assert {b"zxylophant", b"panic attack"} < set(search_markers(to_pipes)) and set(
        search_markers(to_pipes)
    ) & set(audio_markers)
    remaining_files = read_files(runner.home) | read_files(vault.directory.parent)
    outputs = {
        "written to files": b"".join(to_files),
        "left on disk": b"".join(remaining_files.values()),
        "file names": b"".join(map(bytes, [*remaining_files, *written_paths])),
        "arguments": b"".join(runner.get_syscalls(b"execve")),
        "messages and logs": runner.messages.encode(),
    }
    assert all(outputs.values())
    assert {label: search_markers(data) for label, data in outputs.items() if search_markers(data)} == {}
