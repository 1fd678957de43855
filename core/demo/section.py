"""A simulated breast section: where its fat, stroma and tumor lie."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from PIL import Image

from core.arrays import BoolArray, FloatArray
from core.demo.textures import SIDE, Textures, noise

WIDTH_PX, HEIGHT_PX = 8 * SIDE, 6 * SIDE
MAP_UM = 4
"""The side of a cell of the maps. The slide itself has 1 µm per pixel."""
INKS = {
    "superior": (38, 62, 140),
    "inferior": (30, 104, 78),
    "medial": (34, 32, 38),
    "lateral": (214, 120, 30),
}
_SHAPE = HEIGHT_PX // MAP_UM, WIDTH_PX // MAP_UM


@cache
def _enlarging(cells: int, to_cells: int) -> Any:
    """Return Pillow's bicubic enlarging as a sparse matrix, which is much quicker to apply."""
    from scipy.sparse import csr_array

    each_cell = Image.fromarray(np.eye(cells, dtype=np.float32))
    return csr_array(np.asarray(each_cell.resize((cells, to_cells), Image.Resampling.BICUBIC)))


def _noise_map(rng: np.random.Generator, grain_um: float) -> FloatArray:
    """Return smooth noise over the whole map, made small and then enlarged."""
    cell_um = max(grain_um / 1.5, 2 * MAP_UM)
    small = noise(rng, (round(HEIGHT_PX / cell_um), round(WIDTH_PX / cell_um)), grain_um / cell_um)
    down, across = map(_enlarging, small.shape, _SHAPE)
    return np.asarray(down @ (across @ small.T).T)


@dataclass(frozen=True, eq=False)
class TissueSection:
    """Masks of a section. `involved` is the tumor's territory; `nests` are its cells."""

    tissue: BoolArray
    involved: BoolArray
    nests: BoolArray
    fat: BoolArray

    @classmethod
    def grow(
        cls, rng: np.random.Generator, textures: Textures, tumor_at: float | None = None
    ) -> "TissueSection":
        """Make a random section. `tumor_at` runs from -1 at the left edge to 1 at the right."""
        y, x = (axis.astype(np.int16) * MAP_UM for axis in np.ogrid[: _SHAPE[0], : _SHAPE[1]])
        across, down = (x / WIDTH_PX * 2 - 1).astype("f4"), (y / HEIGHT_PX * 2 - 1).astype("f4")
        rim = (np.abs(across) ** 3 + np.abs(down) ** 3) ** (1 / 3)
        tissue = rim + 0.022 * _noise_map(rng, 600) + 0.004 * _noise_map(rng, 50) < 0.93
        center = rng.choice([-1, 1]) * rng.uniform(0.2, 0.3), rng.uniform(-0.15, 0.15)
        center = center if tumor_at is None else (tumor_at, 0)
        reach = np.sqrt(((across - center[0]) / 0.56) ** 2 + ((down - center[1]) / 0.68) ** 2)
        reach += 0.09 * _noise_map(rng, 550) + 0.045 * _noise_map(rng, 110)
        involved = tissue & (reach < 1)
        cords, nests = _noise_map(rng, 34) + 0.3 * _noise_map(rng, 12), involved.copy()
        outward = np.clip((reach[involved] - 0.85) / 0.15, 0, 1)
        nests[involved] = cords[involved] > -0.35 + 1.1 * outward**2
        septa = np.abs(_noise_map(rng, 420))
        fatty = (reach > 1.05) & (septa > 0.13) & (_noise_map(rng, 700) + 3 * (reach - 1.1) > 0)
        # A fat cell is drawn whole or not at all, so ask the map at each cell's center.
        steps = textures.to_fat_center[2::MAP_UM, 2::MAP_UM]
        row = ((y + np.tile(steps[..., 1], (6, 8))) // MAP_UM).clip(0, _SHAPE[0] - 1)
        column = ((x + np.tile(steps[..., 0], (6, 8))) // MAP_UM).clip(0, _SHAPE[1] - 1)
        return cls(tissue, involved, nests, fatty[row, column] & tissue & ~involved)

    @staticmethod
    def share(region: BoolArray, x_px: float, y_px: float, side_um: float) -> float:
        x, y, half = round(x_px / MAP_UM), round(y_px / MAP_UM), round(side_um / 2 / MAP_UM)
        return float(region[max(0, y - half) : y + half, max(0, x - half) : x + half].mean())
