"""Resumable HTTP download of a repository's files.

`hf_hub_download` writes to a unique temporary file and so cannot resume, over HTTP or Xet. This module calls
the client's ranged HTTP download instead, which the hub also serves for files stored in Xet.
"""

import hashlib
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from models.atomic_files import commit_file
from models.errors import ModelError, ModelRemedy
from models.whisper import ModelSource

MAX_TIMEOUT_SECONDS = 86400  # httpcore2 overflows above 2**31 milliseconds, which is 24.8 days


def download_files(
    source: ModelSource, download_directory: Path, on_progress: Callable[[float], None], token: str | None
) -> Path:
    """Return the directory that holds `source.files`. Data of any other revision is deleted."""
    revision_directory = download_directory / source.revision
    if download_directory.exists() and not revision_directory.exists():
        shutil.rmtree(download_directory)
    completed_bytes = 0

    def report_progress(file_bytes: int) -> None:
        on_progress(min((completed_bytes + file_bytes) / (source.megabytes * 10**6), 1.0))

    for filename in source.files:
        path = revision_directory / filename
        if not path.exists():
            with translate_errors(source.repo):
                _download_file(source, filename, path, report_progress, token)
        completed_bytes += path.stat().st_size
    return revision_directory


def _download_file(
    source: ModelSource, filename: str, path: Path, on_bytes: Callable[[int], None], token: str | None
) -> None:
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_url
    from huggingface_hub.file_download import http_get
    from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]
    from tqdm import tqdm

    class ByteCounter(tqdm):  # type: ignore[misc]
        def __init__(self, *_: Any, initial: int = 0, **__: Any) -> None:
            super().__init__(disable=True)
            self.byte_count = 0
            self.update(initial)

        def update(self, increment: int = 1) -> None:
            self.byte_count += increment
            on_bytes(self.byte_count)

    url = hf_hub_url(source.repo, filename, revision=source.revision)
    # Byte offsets must refer to the file itself, not to a compressed or Xet representation.
    headers = build_hf_headers(token=token, headers={"Accept": "*/*", "Accept-Encoding": "identity"})
    timeout = min(constants.HF_HUB_ETAG_TIMEOUT, MAX_TIMEOUT_SECONDS)
    metadata = get_hf_file_metadata(url, token, timeout, headers=headers, retry_on_errors=True)
    partial_path = path.with_name(f"{path.name}.incomplete")
    path.parent.mkdir(parents=True, exist_ok=True)
    with partial_path.open("ab") as file:
        if metadata.size is None or file.tell() > metadata.size:
            file.seek(file.truncate(0))
        http_get(
            url,
            file,
            resume_size=file.tell(),
            headers=headers,
            expected_size=metadata.size,
            tqdm_class=ByteCounter,
        )
    if not _matches_etag(partial_path, metadata.etag):
        partial_path.unlink()
        raise ModelError(
            "{filename} of {repo} failed its SHA-256 check and was deleted.",
            ModelRemedy.RETRY_DOWNLOAD,
            filename=filename,
            repo=source.repo,
        )
    commit_file(partial_path, path)


def _matches_etag(path: Path, etag: str | None) -> bool:
    """The ETag of a large file is its SHA-256. Other ETags are not checked."""
    if not re.fullmatch(r"[0-9a-f]{64}", etag or ""):
        return True
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == etag


@contextmanager
def translate_errors(repo: str) -> Iterator[None]:
    """Convert the hub client's exceptions to a `ModelError` that names the cause."""
    try:
        yield
    except Exception as error:
        if model_error := _convert_error(repo, error):
            raise model_error from None
        raise


def _convert_error(repo: str, error: BaseException) -> ModelError | None:
    """Search the chain of causes. Return None for an error that is not the hub's, such as a full disk."""
    from httpx2 import TransportError
    from huggingface_hub.errors import HfHubHTTPError, OfflineModeIsEnabled

    if isinstance(error, OverflowError):
        return ModelError(
            "{repo} could not be downloaded from huggingface.co: HF_HUB_ETAG_TIMEOUT or "
            "HF_HUB_DOWNLOAD_TIMEOUT exceeds 24 days, which overflows the socket timeout. Set it to "
            "{max_timeout_seconds} seconds or less.",
            repo=repo,
            max_timeout_seconds=MAX_TIMEOUT_SECONDS,
        )
    if isinstance(error, OfflineModeIsEnabled):
        return ModelError(
            "{repo} could not be downloaded from huggingface.co: HF_HUB_OFFLINE is set. Unset it.",
            ModelRemedy.RETRY_DOWNLOAD,
            repo=repo,
        )
    if isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 403, 404):
        return ModelError(
            "{repo} is no local directory, and huggingface.co answered HTTP {status_code}. Check the name; "
            "for a gated model, accept its terms there and set HF_TOKEN.",
            repo=repo,
            status_code=error.response.status_code,
        )
    if isinstance(error, HfHubHTTPError):
        return ModelError(
            "{repo} could not be downloaded from huggingface.co: the server answered HTTP {status_code}. "
            "Wait a while.",
            ModelRemedy.RETRY_DOWNLOAD,
            repo=repo,
            status_code=error.response.status_code,
        )
    if isinstance(error, TransportError):
        return ModelError(
            "{repo} could not be downloaded from huggingface.co ({error_type}). Check the connection.",
            ModelRemedy.RETRY_DOWNLOAD,
            repo=repo,
            error_type=type(error).__name__,
        )
    return _convert_error(repo, error.__cause__) if error.__cause__ else None
