from .errors import GrainlibError
from .images.calibration import Calibration
from .images.micrograph import Micrograph
from .images.reading import read_labels, read_micrograph
from .measure.field import measure_field
from .measure.labels import grain_map_from_labels
from .measure.methods import Method
from .measure.phases import measure_phase_field, measure_phase_sample
from .measure.sample import measure_sample
from .segment.grain_map import GrainMap, PixelClass
from .segment.phase_map import PhaseMap
from .segment.registry import load_model

__version__: str
__all__ = [
    "Calibration",
    "GrainMap",
    "GrainlibError",
    "Method",
    "Micrograph",
    "PhaseMap",
    "PixelClass",
    "grain_map_from_labels",
    "load_model",
    "measure_field",
    "measure_phase_field",
    "measure_phase_sample",
    "measure_sample",
    "read_labels",
    "read_micrograph",
]
