"""One transfer over HTTP, which survives stalls and cuts."""

import gzip
import shutil
import time
from pathlib import Path
from urllib.parse import urlsplit

import requests
import urllib3

from sida.io.delimited import is_gzipped

TIMEOUT_SECONDS, PAUSE_SECONDS = 60, 2.0
TRIES = 4
"""Without progress. The pause doubles after each."""
PASSING = (408, 429, 500, 502, 503, 504)
CHUNK = 1 << 16


def _attempt(url: str, path: Path, known: dict[str, str]) -> None:
    """Continue `path` if the server can, and its file is unchanged. `known` keeps its headers."""
    have, headers = path.stat().st_size, {"Accept-Encoding": "identity"}
    if have and known.get("accept-ranges") == "bytes":
        headers["Range"] = f"bytes={have}-"
        if version := known.get("etag") or known.get("last-modified"):
            headers["If-Range"] = version
    with requests.get(url, headers=headers, stream=True, timeout=TIMEOUT_SECONDS) as response:
        response.raise_for_status()
        resumed = response.status_code == requests.codes.partial_content
        if resumed and not response.headers.get("Content-Range", "").startswith(f"bytes {have}-"):
            known.clear()
            raise requests.ConnectionError("the server sent another part of the file")
        if not resumed:
            known.clear()
            known.update(response.headers.lower_items())
        with path.open("ab" if resumed else "wb") as file:
            for chunk in response.raw.stream(CHUNK, decode_content=False):
                file.write(chunk)


def _undo_encoding(url: str, path: Path) -> None:
    """Many servers call a .gz file gzip-encoded. It is unpacked only if a gzip lies inside."""
    with gzip.open(path) as packed, (inner := path.with_suffix(".plain")).open("wb") as file:
        named = urlsplit(url).path.lower().endswith((".gz", ".tgz", ".rds", ".rda"))
        file.write(packed.read(CHUNK))
        file.flush()
        if undone := not named or is_gzipped(inner):
            shutil.copyfileobj(packed, file)
    if undone:
        inner.replace(path)
    inner.unlink(missing_ok=True)


def transfer(url: str, path: Path) -> None:
    path.write_bytes(b"")
    known: dict[str, str] = {}
    failures = most = 0
    while True:
        try:
            _attempt(url, path, known)
            break
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            response = getattr(error, "response", None)
            failures, most = (
                (failures + 1, most) if path.stat().st_size <= most else (1, path.stat().st_size)
            )
            if failures >= TRIES or (response is not None and response.status_code not in PASSING):
                raise error if isinstance(error, OSError) else ConnectionError(error) from None
            time.sleep(PAUSE_SECONDS * 2 ** (failures - 1))
    if known.get("content-encoding") == "gzip":
        _undo_encoding(url, path)
