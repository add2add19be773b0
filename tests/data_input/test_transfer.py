"""Downloads from a loopback server that stalls, cuts, refuses and mislabels."""

import gzip
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from sida.io import transfer

BODY = bytes(range(256)) * 2_000


@pytest.fixture
def fetch(monkeypatch):
    """Serve each request with the next function, and give the file and the ranges asked for."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(transfer, "PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(transfer, "TIMEOUT_SECONDS", 0.3)

    def run(name, *answers):
        pending, ranges = iter(answers), []

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                ranges.append(self.headers["Range"])
                next(pending)(self)

            def log_message(self, *_):
                pass

        with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
            threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
            try:
                transfer.transfer(f"http://127.0.0.1:{server.server_port}/{name}", Path("file"))
            finally:
                server.shutdown()
        return Path("file").read_bytes(), ranges

    return run


def answer(body=BODY, status=200, sent=None, **headers):
    def send(handler):
        start = int((handler.headers["Range"] or "=0-").split("=")[1][:-1]) if status == 206 else 0
        handler.send_response(status)
        own = {"Content-Length": len(body) - start, "Content-Range": f"bytes {start}-"}
        for key, value in (own | headers).items():
            handler.send_header(key.replace("_", "-"), value)
        handler.end_headers()
        handler.wfile.write(body[start:sent])

    return send


def test_a_cut_transfer_is_resumed_where_the_server_allows(fetch):
    body, ranges = fetch("a", answer(sent=2**17, Accept_Ranges="bytes"), answer(status=206))
    assert (body, ranges) == (BODY, [None, f"bytes={2**17}-"])
    assert fetch("a", answer(sent=2**17), answer()) == (BODY, [None, None])


def test_a_stall_and_a_busy_server_are_tried_again_but_not_for_ever(fetch):
    assert fetch("a", lambda _: time.sleep(1), answer(status=503), answer())[0] == BODY
    with pytest.raises(OSError, match="503"):
        fetch("a", *[answer(status=503)] * transfer.TRIES)
    with pytest.raises(OSError, match="404"):
        fetch("a", answer(status=404))


def test_a_gzip_file_stays_intact_however_it_is_labelled(fetch):
    packed = gzip.compress(BODY)
    assert fetch("a.gz", answer(packed, Content_Encoding="gzip"))[0] == packed
    assert fetch("a.gz", answer(gzip.compress(packed), Content_Encoding="gzip"))[0] == packed
    assert fetch("a.csv", answer(packed, Content_Encoding="gzip"))[0] == BODY
