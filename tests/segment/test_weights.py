import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from grainlib.errors import GrainlibError
from grainlib.segment.weights import find_weights, is_downloaded

CONTENT = b"weights" * 4_000_000
SHA256 = hashlib.sha256(CONTENT).hexdigest()


def test_a_file_or_folder_is_used_and_hashed(tmp_path, monkeypatch):
    path = tmp_path / "lab/net/w.bin"
    path.parent.mkdir(parents=True)
    path.write_bytes(CONTENT)
    assert not is_downloaded("lab/net", "w.bin")
    monkeypatch.setenv("GRAINLIB_WEIGHTS", str(tmp_path))
    found = {find_weights("lab/net", "w.bin", local) for local in (path, path.parent, None)}
    assert [(weights.path, weights.sha256) for weights in found] == [(path, SHA256)]


def test_nothing_stands_in_for_a_missing_file(tmp_path):
    with pytest.raises(GrainlibError, match="no weights file at"):
        find_weights("facebook/sam-vit-base", "model.safetensors", tmp_path)


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(200)
        for name, value in {"X-Repo-Commit": "0" * 40, "ETag": SHA256, "Content-Length": len(CONTENT)}.items():
            self.send_header(name, value)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(CONTENT)


def download(tmp_path, **variables):
    """In a process of its own, because the Hub client reads its settings once."""
    script = "from grainlib.segment.weights import *; print(find_weights('lab/net', 'w.bin', None, print).sha256)"
    environment = os.environ | {"HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path), "NO_PROXY": "*"} | variables
    return subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)


def download_from(handler, tmp_path):
    with HTTPServer(("127.0.0.1", 0), handler) as hub:
        threading.Thread(target=hub.serve_forever).start()
        done = download(tmp_path, HF_ENDPOINT=f"http://127.0.0.1:{hub.server_port}")
        hub.shutdown()
    return done


def test_a_download_reports_its_progress(tmp_path):
    done = download_from(Hub, tmp_path)
    assert done.stdout.splitlines()[-2:] == ["1.0 Downloading lab/net (28 MB)", SHA256]


class RefusingHub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_error(403)


def test_a_refusal_is_not_taken_for_being_offline(tmp_path):
    assert "lab/net (the server answered 403)" in download_from(RefusingHub, tmp_path).stderr.splitlines()[-1]


def test_offline_the_message_says_how_to_supply_the_file(tmp_path):
    message = download(tmp_path, HF_HUB_OFFLINE="1").stderr.splitlines()[-1]
    assert "save it as FOLDER/lab/net/w.bin, and start grainlib with GRAINLIB_WEIGHTS=FOLDER" in message
