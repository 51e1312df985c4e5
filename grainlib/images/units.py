"""Lengths and scales as instruments write them and as people type them."""

import re
import unicodedata

from grainlib.errors import GrainlibError

_UM_PER_UNIT = {
    "pm": 1e-6,
    "å": 1e-4,
    "angstrom": 1e-4,
    "nm": 1e-3,
    "nanometer": 1e-3,
    "um": 1.0,
    "micron": 1.0,
    "micrometer": 1.0,
    "mm": 1e3,
    "millimeter": 1e3,
    "cm": 1e4,
    "m": 1e6,
    "meter": 1e6,
}
SMALLEST_UM_PER_PX, LARGEST_UM_PER_PX = 1e-6, 1e3
_PIXEL = r"(?:px|pix|pixels?)"
_PER = r"\s*(?:/|\bper\b)\s*"
_QUANTITY = re.compile(r"\s*(?P<number>[-+]?[\d.,]*\d[\d.,]*(?:[eE][-+]?\d+)?)\s*(?P<unit>.*?)\s*")


def um_per_unit(unit: str) -> float:
    """How many µm one of `unit` is."""
    spelling = unicodedata.normalize("NFKC", unit).strip().lower()
    spelling = spelling.replace("\\u00b5", "u").replace("μ", "u").replace("metre", "meter").removesuffix("s")
    if spelling not in _UM_PER_UNIT:
        raise GrainlibError(f"{unit!r} is not a known unit of length. Use nm, µm or mm.")
    return _UM_PER_UNIT[spelling]


def parse_length_um(text: str) -> float:
    """A typed length such as "50 µm" or "0,2 mm". The unit is required."""
    number, unit = _quantity(text)
    if not unit:
        raise GrainlibError(f"Give the length with its unit, such as {text.strip()} µm.")
    return number * um_per_unit(unit)


def parse_um_per_px(text: str, assumed_unit: str = "µm/px") -> float:
    """A typed scale such as "0,44", "442 nm/px" or "2.26 px/µm". A bare number is in `assumed_unit`."""
    number, unit = _quantity(text)
    unit = unit or assumed_unit
    if match := re.fullmatch(rf"(.+?){_PER}{_PIXEL}", unit, re.IGNORECASE):
        um_per_px = number * um_per_unit(match[1])
    elif match := re.fullmatch(rf"{_PIXEL}{_PER}(.+)", unit, re.IGNORECASE):
        um_per_px = um_per_unit(match[1]) / number
    else:
        raise GrainlibError(f"{text.strip()!r} is not a scale. Write it like 0.44 µm/px or 2.26 px/µm.")
    if not SMALLEST_UM_PER_PX <= um_per_px <= LARGEST_UM_PER_PX:
        raise GrainlibError(f"{um_per_px:g} µm/px is no micrograph's scale: a pixel is 1 pm to 1 mm. Check the unit.")
    return um_per_px


def _quantity(text: str) -> tuple[float, str]:
    match = _QUANTITY.fullmatch(text)
    digits = match["number"] if match else ""
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", digits):
        raise GrainlibError(f"{digits} could be {digits.replace(',', '.')} or {digits.replace(',', '')}. Type either.")
    try:
        number = float(digits.replace(",", "."))
    except ValueError:
        number = 0.0
    if not (match and 0 < number < float("inf")):
        raise GrainlibError(f"{text.strip()!r} is not a positive number. Write it like 0.44 or 0,44.")
    return number, match["unit"]
