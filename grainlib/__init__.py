"""ASTM grain size and phase fractions from micrographs.

The names here cover the usual job. Each is imported on first use, so that measuring never loads torch.
"""

import lazy_loader

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
