"""Between the classes that compute and the records that are stored.

Reading raises ValueError, LookupError or msgspec.MsgspecError where the data is no such record.
"""

from dataclasses import replace

from core import codec
from core.models import classifiers, records
from core.models.ensemble import Ensemble, Fitted, HeldOut
from core.models.model import Model


def _packed(fitted: Fitted) -> Fitted:
    return {name: classifiers.named(name).pack(state) for name, state in fitted.items()}


def _unpacked(fitted: Fitted) -> Fitted:
    return {name: classifiers.named(name).unpack(arrays) for name, arrays in fitted.items()}


def _ensemble_record(ensemble: Ensemble) -> records.Ensemble:
    return records.Ensemble(_packed(ensemble.fitted), ensemble.stand_ins, ensemble.threshold)


def _ensemble(record: records.Ensemble) -> Ensemble:
    return Ensemble(_unpacked(record.fitted), record.stand_ins, record.threshold)


def model_record(model: Model) -> records.Model:
    packed = replace(model.ensemble, fitted=_packed(model.ensemble.fitted))
    return codec.recast(replace(model, ensemble=packed), records.Model)


def model_from(record: records.Model) -> Model:
    return replace(codec.recast(record, Model), ensemble=_ensemble(record.ensemble))


def held_out_record(held_out: HeldOut) -> records.HeldOut:
    groups = tuple(map(_ensemble_record, held_out.groups))
    return records.HeldOut(groups, tuple(map(_packed, held_out.singles)))


def held_out_from(record: records.HeldOut) -> HeldOut:
    return HeldOut(tuple(map(_ensemble, record.groups)), tuple(map(_unpacked, record.singles)))
