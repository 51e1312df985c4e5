"""A baseline with no segmentation: ask a vision-language model to count the grains in a red circle."""

import base64
import http.client
import json
import re
import urllib.error
import urllib.request
from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2

from grainlib.errors import GrainlibError
from grainlib.images.micrograph import Micrograph
from grainlib.learn.evaluation import Evaluation, count_errors, measure_reference
from grainlib.learn.metrics import Scores, mean_scores
from grainlib.learn.sets import LabelledField
from grainlib.measure.circle import CircleCount
from grainlib.measure.methods import DEFAULT_TARGET_GRAINS
from grainlib.measure.planimetric import density
from grainlib.progress import Progress, silent

QUESTION = (
    "This micrograph shows the grains of a metal, with a red circle drawn on it. Count the grains that lie wholly "
    "inside the circle, and the grains that the circle's line passes through. "
    'Answer with only this JSON: {"inside": <number>, "intercepted": <number>}'
)
_TIMEOUT_S = 600


@dataclass(frozen=True)
class Endpoint:
    """An OpenAI-compatible server that the user has named. Micrographs are sent to it and nowhere else."""

    url: str
    """The base, such as http://localhost:8000/v1."""
    model: str
    key: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not re.fullmatch(r"https?://\S+", self.url):
            raise GrainlibError(f"The endpoint must be an http or https address, not {self.url!r}.")

    def ask(self, question: str, jpeg: bytes) -> str:
        picture = {"url": "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()}
        content = [{"type": "image_url", "image_url": picture}, {"type": "text", "text": question}]
        body = {"model": self.model, "messages": [{"role": "user", "content": content}], "temperature": 0}
        url = self.url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        request = urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
        if self.key:
            request.add_unredirected_header("Authorization", f"Bearer {self.key}")
        try:
            with urllib.request.urlopen(request, timeout=_TIMEOUT_S) as response:
                return str(json.load(response)["choices"][0]["message"]["content"])
        except urllib.error.HTTPError as error:
            with error:
                reason = error.read(300).decode(errors="replace")
            raise GrainlibError(f"{url} answered {error.code} {error.reason}: {reason}") from error
        except (OSError, http.client.HTTPException) as error:
            raise GrainlibError(f"{url} could not be reached: {error}.") from error
        except (LookupError, TypeError, ValueError) as error:
            raise GrainlibError(f"{url} did not answer as an OpenAI-compatible server does.") from error


def evaluate_counts(
    fields: Sequence[LabelledField],
    endpoint: Endpoint,
    target_grains: int = DEFAULT_TARGET_GRAINS,
    progress: Progress = silent,
) -> tuple[Evaluation, dict[str, str]]:
    """Score the model's two counts in each reference's circle. Also returns its words for each field."""
    rows: dict[str, Scores] = {}
    replies = {}
    for index, each in enumerate(fields):
        progress(index / len(fields), f"Asking about {each.name}")
        reference = measure_reference(each)
        true, sweep = reference.circle_for(target_grains), reference.sweep
        if true.radius_px is None:
            continue
        jpeg = _with_circle(each.micrograph, sweep.centre_row, sweep.centre_column, true.radius_px)
        replies[each.name] = endpoint.ask(QUESTION, jpeg)
        if counts := read_counts(replies[each.name]):
            inside, intercepted = counts
            found = density(inside + intercepted / 2, sweep.grain_area_px[target_grains - 1], 0, reference.calibration)
            counted = CircleCount(**vars(found), target_grains=None, inside=inside, intercepted=intercepted)
            rows[each.name] = count_errors(true, counted, each.micrograph.calibration is not None)
    if not replies:
        raise GrainlibError(f"No field holds a circle of {target_grains} grains. Choose a lower target.")
    totals: Scores = {"circles": len(rows), "unanswered": len(replies) - len(rows)}
    return Evaluation(mean_scores(list(rows.values())) | totals, tuple(rows.items())), replies


def read_counts(reply: str) -> tuple[int, int] | None:
    """The last number given for "inside" and for "intercepted". None unless both are there: nothing is guessed."""
    inside, intercepted = (
        re.findall(word + r"""["'*} ]*[:=]["'* ]*(\d{1,6})(?![.,]?\d)""", reply, re.IGNORECASE)
        for word in ("inside", "intercepted")
    )
    return (int(inside[-1]), int(intercepted[-1])) if inside and intercepted else None


def _with_circle(micrograph: Micrograph, row: int, column: int, radius_px: float) -> bytes:
    bgr = cv2.cvtColor(micrograph.rgb, cv2.COLOR_RGB2BGR)
    cv2.circle(bgr, (column, row), round(radius_px), (0, 0, 255), max(2, min(micrograph.shape) // 300))
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 92])[1].tobytes()
