"""A field's candidate regions and their features: the slow pass's output, which rules then sort into phases."""

import io
import json
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from grainlib.segment.registry import ModelRecord

_ARRAYS = ("pieces", "piece_areas_px", "touching", "on_frame", "sources")


@dataclass(frozen=True, eq=False)
class Regions:
    """Regions may overlap. Their outlines cut the field into pieces, and a region is a set of pieces.

    So a rule is applied to some thousands of pieces and never to the pixels.
    """

    pieces: NDArray[np.int32]
    """Each pixel's piece. Piece 0 is what is excluded."""
    piece_areas_px: NDArray[np.int64]
    touching: NDArray[np.int32]
    """The pairs of pieces that share an edge."""
    on_frame: NDArray[np.bool_]
    """Whether each piece reaches the edge of the specimen's box."""
    members: Any
    """A sparse array, (regions, pieces)."""
    sources: NDArray[np.uint8]
    """Each region's index into `SOURCES`."""
    features: dict[str, NDArray[np.float64]]
    """In pixels, and with brightness as a multiple of the field's mean. `rules.features` converts them."""
    model: ModelRecord
    warnings: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.sources)

    @cached_property
    def membership(self) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """Every (region, piece) pair, the smallest regions first."""
        regions, pieces = self.members.nonzero()
        order = np.argsort(self.features["area_px"][regions], kind="stable")
        return regions[order], pieces[order]

    def over(self, piece: int) -> NDArray[np.int32]:
        """The regions that cover a piece, smallest first."""
        regions, pieces = self.membership
        return np.compress(pieces == piece, regions)

    def to_bytes(self) -> bytes:
        """A NumPy archive of plain arrays, which `from_bytes` reads without unpickling anything."""
        notes = {"model": asdict(self.model), "warnings": self.warnings, "features": list(self.features)}
        file = io.BytesIO()
        np.savez_compressed(
            file,
            **{name: getattr(self, name) for name in _ARRAYS},
            member_pieces=self.members.indices,
            member_starts=self.members.indptr,
            features=np.array(list(self.features.values())),
            notes=np.array(json.dumps(notes)),
        )
        return file.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> "Regions":
        with np.load(io.BytesIO(content), allow_pickle=False) as archive:
            arrays, notes = {name: archive[name] for name in _ARRAYS}, json.loads(archive["notes"].item())
            return cls(
                **arrays,
                members=member_array(archive["member_pieces"], archive["member_starts"], len(arrays["on_frame"])),
                features=dict(zip(notes["features"], archive["features"], strict=True)),
                model=ModelRecord(**notes["model"]),
                warnings=tuple(notes["warnings"]),
            )


def member_array(pieces: NDArray[np.integer], starts: NDArray[np.integer], piece_count: int) -> Any:
    """`Regions.members`, from each region's pieces laid end to end."""
    return sparse.csr_array((np.ones(len(pieces), np.int32), pieces, starts), shape=(len(starts) - 1, piece_count))
