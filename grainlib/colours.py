"""What each colour means, on every page and in every report. The hues are Okabe and Ito's colour-blind-safe set."""

INK = "#1c2530"
ACCENT = "#0b6aa2"
GRID = "#e3e7eb"

OUTLINE = "#f0e442"
TEST_FIGURE = "#ffffff"
"""The Jeffries circle, and intercept lines and circles."""

WHOLE = "#2f9be0"
"""A grain that counts 1."""
HALF = "#e69f00"
QUARTER = "#cc79a7"

SECOND_PHASE = "#009e73"
UNASSIGNED = "#d55e00"
EXCLUDED = "#3b4252"
DOUBT = "#e0219e"

SERIES = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7a6f00", "#5b6470")
"""For samples, runs or phases, in order."""


def translucent(colour: str, opacity: float) -> str:
    """`#rrggbb` as `#rrggbbaa`."""
    return f"{colour}{round(255 * opacity):02x}"


def phase_colour(class_index: int) -> str:
    """For a class of a `PhaseMap`. The matrix, 0, is grey in charts and left bare in overlays."""
    return SERIES[-1] if class_index == 0 else SERIES[class_index % (len(SERIES) - 1)]
