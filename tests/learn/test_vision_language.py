import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import cv2
import numpy as np
import pytest

from grainlib.errors import GrainlibError
from grainlib.learn.evaluation import measure_reference
from grainlib.learn.vision_language import Endpoint, evaluate_counts, read_counts
from tests.learn.test_evaluation import grid_field


@pytest.fixture
def mock_endpoint():
    """Answers with each of `.replies` in turn, as (status, body) or as the model's words. Keeps `.requests`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.requests.append((self.path, self.headers["Authorization"], body))
            reply = server.replies.pop(0)
            status, answer = (
                reply if isinstance(reply, tuple) else (200, {"choices": [{"message": {"content": reply}}]})
            )
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.replies, server.url = [], [], f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_the_field_goes_with_its_red_circle_and_the_counts_are_scored(mock_endpoint):
    true = measure_reference(grid_field()).circle
    mock_endpoint.replies += [json.dumps({"inside": 2 * true.inside, "intercepted": 2 * true.intercepted}), "Many."]
    other = grid_field().columns(slice(None), "other.png")
    found, replies = evaluate_counts([grid_field(), other], Endpoint(mock_endpoint.url, "eyes", "secret"))
    assert found.scores["circle_g_bias"] == pytest.approx(1)
    assert (found.scores["n_inside_mape"], found.scores["unanswered"], replies["other.png"]) == (100, 1, "Many.")

    path, authorization, body = mock_endpoint.requests[0]
    assert (path, authorization, body["model"]) == ("/v1/chat/completions", "Bearer secret", "eyes")
    jpeg = base64.b64decode(body["messages"][0]["content"][0]["image_url"]["url"].partition(",")[2])
    rows, columns = np.nonzero(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)[..., 2] > 128)
    assert np.hypot(rows - 120, columns - 120).mean() == pytest.approx(true.radius_px, abs=1)


@pytest.mark.parametrize(
    ("reply", "message"), [((404, {"error": "No such model"}), "404 .*No such model"), ((200, []), "did not answer as")]
)
def test_a_failing_server_is_named(mock_endpoint, reply, message):
    mock_endpoint.replies.append(reply)
    with pytest.raises(GrainlibError, match=message):
        evaluate_counts([grid_field()], Endpoint(mock_endpoint.url, "eyes"))


@pytest.mark.parametrize(
    ("reply", "counts"),
    [
        ('```json\n{"inside": 0, "intercepted": "5"}\n```', (0, 5)),
        ("**N_Inside**: 61, N_{Intercepted} = 30.", (61, 30)),
        ('{"inside": 12.5, "intercepted": 3}', None),
        ("There are 12 grains inside, or 14.", None),
    ],
)
def test_counts_are_read_but_never_guessed(reply, counts):
    assert read_counts(reply) == counts
