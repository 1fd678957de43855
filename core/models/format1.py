"""Reading format 1's models, as the records of format 2."""

from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from core import codec
from core.arrays import FloatArray
from core.models import records
from core.models.classifier import Arrays
from core.models.papers import SPECTRUM, papers_headline
from core.spectra.grid import Grid
from core.spectra.recipe import Recipe


class _BandNetwork(Struct):
    bands_cm: tuple[float, ...]
    center: FloatArray
    gain: FloatArray
    mean: FloatArray
    weights: FloatArray


class _SpectrumNetwork(Struct):
    components: Arrays
    weights: FloatArray
    alpha: FloatArray
    beta: FloatArray


class _Whole(Struct):
    network: _SpectrumNetwork
    stand_ins: FloatArray


class _Final(Struct):
    panel: dict[str, _BandNetwork]
    whole: _Whole


class _Networks(Struct):
    """Those of each fold, and last those trained on everything."""

    panels: list[dict[str, _BandNetwork]]
    wholes: list[_Whole]


def _panel(panel: dict[str, _BandNetwork]) -> dict[str, Arrays]:
    return {
        name: msgspec.structs.asdict(network) | {"bands_cm": np.array(network.bands_cm)}
        for name, network in panel.items()
    }


def _ensemble(panel: dict[str, _BandNetwork], whole: _Whole, threshold: float) -> records.Ensemble:
    network = whole.network
    own = {"weights": network.weights, "alpha": network.alpha, "beta": network.beta}
    fitted = _panel(panel) | {SPECTRUM: network.components | own}
    return records.Ensemble(fitted, whole.stand_ins, threshold)


def model_record(data: bytes) -> records.Model:
    final = codec.decode(data, _Final)
    fields = codec.decode(data, dict[str, Any])
    fields["name"] = "Unnamed model"
    fields["marks"] = None
    fields["recipe"] = codec.recast(Recipe.format_1(Grid(**fields["grid"])), records.Recipe)
    fields["settings"] |= {"headline": "papers", "wanted_sensitivity": None}
    fields["ensemble"] = _ensemble(final.panel, final.whole, fields["settings"]["threshold"])
    fields["headline"] = papers_headline(final.panel)
    return codec.decode(codec.encode(fields), records.Model)


def held_out_record(data: bytes, threshold: float, by_spectrum: bool) -> records.HeldOut:
    networks = codec.decode(data, _Networks)
    panels, wholes = networks.panels[:-1], networks.wholes[:-1]
    if by_spectrum:
        groups = tuple(_ensemble({}, whole, threshold) for whole in wholes)
        return records.HeldOut(groups, tuple(map(_panel, panels)))
    pairs = zip(panels, wholes, strict=True)
    return records.HeldOut(tuple(_ensemble(panel, whole, threshold) for panel, whole in pairs), ())
