"""Tests the download subprocess against a fake hub on loopback."""

import hashlib
import json
import random
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

from engine.core.errors import UserError
from engine.model_management import downloads, text_models
from models import speaker_model
from models import store as model_store
from models.download import DOWNLOAD_PROGRESS_FRACTION
from tests.support import tiny_models

COMMIT = "c" * 40


class FakeHubHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        parts = urlsplit(self.path).path.strip("/").split("/")
        self.server.requests.append((self.command, parts[-1], self.headers["Authorization"]))
        is_api_request = parts[0] == "api"
        directory = self.server.repos.get("/".join(parts[2:4] if is_api_request else parts[:2]))
        if directory is None or (
            not is_api_request and parts[-1] == self.server.missing_file and self.command == "GET"
        ):
            return self.send_body(404, b"")
        files = {
            f.relative_to(directory).as_posix(): f.read_bytes() for f in directory.rglob("*") if f.is_file()
        }
        if not is_api_request:
            return self.send_file("/".join(parts[4:]), files["/".join(parts[4:])])
        tree = [
            {"type": "file", "path": n, "size": len(d), "oid": hashlib.sha1(d).hexdigest()}
            for n, d in files.items()
        ]
        info = {
            "id": "/".join(parts[2:4]),
            "sha": COMMIT,
            "siblings": [{"rfilename": name} for name in files],
        }
        self.send_body(200, json.dumps(tree if "tree" in parts else info).encode())

    do_HEAD = do_GET

    def send_file(self, filename, content):
        """Support ranges and advertise Xet storage, as the hub does for large files."""
        if self.server.error_status:
            return self.send_body(self.server.error_status, b"")
        byte_range = self.headers["Range"] if self.server.supports_ranges else None
        offset = int(byte_range.removeprefix("bytes=").rstrip("-")) if byte_range else 0
        self.send_response(206 if offset else 200)
        self.send_header("Content-Length", str(len(content) - offset))
        if offset:
            self.send_header("Content-Range", f"bytes {offset}-{len(content) - 1}/{len(content)}")
        self.send_header("ETag", hashlib.sha256(content).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("X-Xet-Hash", "a" * 64)
        self.send_header("X-Xet-Refresh-Route", f"http://127.0.0.1:{self.server.server_port}/xet-token")
        self.end_headers()
        if self.command == "GET":
            self.server.offsets[filename] = offset
            self.wfile.write(content[offset : self.server.stall_offset])
            if self.server.stall_offset and self.server.stall_offset < len(content):
                self.rfile.read(1)  # blocks until the client disconnects

    def send_body(self, status, body):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha1(body).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, bert, monkeypatch):
    tiny_models.save_therapybert(tmp_path / "ner", "lab/encoder")
    (tmp_path / "ner" / "ner_crf_layer.py").write_text("")
    (tmp_path / "ner" / "training_args.bin").write_text("")
    with ThreadingHTTPServer(("127.0.0.1", 0), FakeHubHandler) as server:
        server.repos, server.requests, server.missing_file = (
            {"lab/ner": tmp_path / "ner", "lab/encoder": bert},
            [],
            None,
        )
        server.offsets, server.stall_offset, server.error_status = {}, None, None
        server.supports_ranges = True
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        for name in ("HF_HUB_OFFLINE", "HF_HUB_DISABLE_XET", "HF_TOKEN"):
            monkeypatch.delenv(name, raising=False)
        yield server
        server.shutdown()


def download_checkpoint(source):
    while items := text_models.list_downloads_to_add(source, None):
        downloads.download_models(items, lambda *_: None)


def test_failed_download_creates_no_entry_and_resumes(hub, tiny_built_in_weights):
    hub.missing_file = "model_meta.json"
    with pytest.raises(UserError, match="lab/ner"):
        download_checkpoint("lab/ner")
    assert not model_store.has_entry("checkpoint-lab--ner")
    assert text_models.list_downloads_to_add("lab/ner", None)

    hub.missing_file = None
    download_checkpoint("lab/ner")
    model = text_models.add_model("lab/ner", None, None, "cpu")
    assert (model.name, model.task, model.source) == ("ner", "entities", "lab/ner")
    fetched = [name for method, name, _ in hub.requests if method == "GET"]
    assert fetched.count("model.safetensors") == 1  # no repeat, and no encoder weights for the tokenizer
    assert not any(name.endswith((".py", ".bin")) for name in fetched)
    assert not any(token for _, _, token in hub.requests)

    text_models.remove_model("lab/ner")
    assert [entry.name for entry in model_store.get_root().glob("[!.]*")] == ["text-encoder"]


def test_unknown_layout_is_rejected_before_downloading_weights(hub):
    with pytest.raises(UserError, match="no known layout"):
        download_checkpoint("lab/encoder")
    assert ("GET", "model.safetensors", None) not in hub.requests


def test_unknown_repository_error_mentions_hf_token(hub):
    with pytest.raises(UserError, match="HF_TOKEN"):
        download_checkpoint("lab/absent")


def test_interrupted_build_creates_no_store_entry():
    def build(directory):
        (directory / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        model_store.ensure_entry("entry", build)
    assert not model_store.has_entry("entry")
    assert not list(model_store.get_root().rglob("half"))


LARGE_MODEL = downloads.Download("checkpoint-lab--ner", 0)
CHUNK_SIZE = 10 * 2**20  # huggingface_hub writes in units of this size


@pytest.fixture
def large_weights(hub):
    content = random.Random(0).randbytes(3 * CHUNK_SIZE)
    (hub.repos["lab/ner"] / "model.safetensors").write_bytes(content)
    return content


def interrupt_download(hub):
    """Kill the download process after it has written at least one chunk. Return the partial file."""

    def cancel_after_second_chunk(_, fraction):
        if fraction > 0.5:
            raise KeyboardInterrupt

    hub.stall_offset = 2 * CHUNK_SIZE + 1000
    with pytest.raises(KeyboardInterrupt):
        downloads.download_models([LARGE_MODEL], cancel_after_second_chunk)
    hub.stall_offset = None
    (partial_path,) = model_store.get_root().rglob("*.incomplete")
    return partial_path


def assert_installed_without_orphans(expected_weights):
    assert (model_store.get_root() / LARGE_MODEL.name / "model.safetensors").read_bytes() == expected_weights
    assert [path.name for path in model_store.get_root().glob(".*") if path.suffix != ".lock"] == []


@pytest.mark.parametrize("supports_ranges", [True, False])
def test_killed_download_resumes_and_counts_each_byte_once(hub, large_weights, supports_ranges):
    partial_size = interrupt_download(hub).stat().st_size
    assert partial_size >= CHUNK_SIZE
    hub.supports_ranges, fractions = supports_ranges, []
    downloads.download_models([LARGE_MODEL], lambda _, fraction: fractions.append(fraction))
    assert hub.offsets["model.safetensors"] == (partial_size if supports_ranges else 0)
    assert_installed_without_orphans(large_weights)
    assert fractions == sorted(fractions)
    assert (
        0.85 < fractions[-2] < DOWNLOAD_PROGRESS_FRACTION
    )  # a byte counted twice would saturate at FETCHING


def test_corrupt_partial_file_is_rejected_and_downloaded_again(hub, large_weights):
    with interrupt_download(hub).open("r+b") as file:
        file.write(b"corrupt")
    with pytest.raises(UserError, match="SHA-256"):
        downloads.download_models([LARGE_MODEL], lambda *_: None)
    downloads.download_models([LARGE_MODEL], lambda *_: None)
    assert_installed_without_orphans(large_weights)


def test_files_of_another_revision_are_deleted_before_downloading(hub, large_weights):
    stale_path = model_store.get_root() / f".{LARGE_MODEL.name}.download" / ("b" * 40) / "model.safetensors"
    stale_path.parent.mkdir(parents=True)
    stale_path.write_bytes(b"stale")
    interrupt_download(hub)
    assert not stale_path.exists()


@pytest.mark.parametrize(
    ("variable", "value"),
    [("HF_HUB_ETAG_TIMEOUT", "31536000"), ("HF_HUB_DOWNLOAD_TIMEOUT", "31536000"), ("HF_HUB_OFFLINE", "1")],
)
def test_error_names_the_environment_variable_that_caused_it(hub, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(UserError, match=variable) as caught:
        download_checkpoint("lab/ner")
    assert "connection" not in str(caught.value)


def test_pinned_model_download_caps_an_excessive_etag_timeout(hub, monkeypatch):
    monkeypatch.setenv("HF_HUB_ETAG_TIMEOUT", "31536000")
    hub.repos["openai/whisper-tiny"] = hub.repos["lab/ner"]
    for filename in ("added_tokens.json", "config.json"):
        (hub.repos["lab/ner"] / filename).write_text("{}")
    hub.missing_file = "config.json"  # the second file, so that the download ends after the first
    with pytest.raises(UserError, match="HTTP 404"):
        downloads.download_models([downloads.Download("whisper-tiny", 0)], lambda *_: None)
    assert [path.read_text() for path in model_store.get_root().rglob("added_tokens.json")] == ["{}"]


def test_error_names_the_http_status(hub):
    hub.error_status = 451
    with pytest.raises(UserError, match="HTTP 451"):
        downloads.download_models([LARGE_MODEL], lambda *_: None)


@pytest.fixture
def speaker_repository(hub, tmp_path):
    (tmp_path / "voices").mkdir()
    (tmp_path / "voices" / speaker_model.SOURCE.files[0]).write_bytes(b"weights")
    hub.repos[speaker_model.SOURCE.repo] = tmp_path / "voices"


def test_speaker_model_with_pinned_hash_is_installed(speaker_repository, tmp_path, monkeypatch):
    monkeypatch.setattr(speaker_model, "SHA256", hashlib.sha256(b"weights").hexdigest())
    model_store.ensure_entry(speaker_model.ENTRY, partial(speaker_model.verify_and_move, tmp_path / "voices"))
    assert speaker_model.find_model_path().read_bytes() == b"weights"
    assert not downloads.list_missing_optional()


@pytest.mark.parametrize(("error_status", "cause"), [(None, "pinned SHA-256"), (403, "403")])
def test_failed_speaker_model_download_is_a_warning(hub, speaker_repository, error_status, cause):
    hub.error_status = error_status
    [warning] = downloads.download_models(downloads.list_missing_optional(), lambda *_: None)
    assert "Analysis works without it" in warning
    assert cause in warning
    assert downloads.list_missing_optional()
    assert not list(model_store.get_root().rglob("*.onnx"))
