"""Where a specimen's targets fall on a slide, from a few clicks, and how sure that is."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from core.arrays import FloatArray
from core.errors import UserError
from core.maps.alignment import MIN_PAIRS, Landmark, align, error_growth, stretch_caution
from core.review.patterns import (
    Kind,
    Pattern,
    along_and_aside,
    grid_of,
    line_of,
    usual_row_length,
)
from core.slides.frames import Point, length_um
from core.slides.registration import register
from core.slides.scale_bar import length_in_words
from core.slides.source import Scale
from core.study.records import Position, SlideRecord, Target
from core.study.snapshot import Snapshot
from core.words import count, listing, natural

_PHOTO_STEPS = 200
"""A click on a photo is taken to be good to one such part of its longer side, at best."""
_FEWEST_IN_A_LINE, _FEWEST_IN_A_GRID = 3, 4
"""With fewer, a click on each is as quick."""
_UNEVEN = "Even spacing cannot be checked."


class Way(Enum):
    """How many targets can be placed at once."""

    REST = auto()
    """By stage positions, going by those placed by hand."""
    LINE = auto()
    GRID = auto()
    PHOTO = auto()


@dataclass(frozen=True)
class Placement:
    """What a fit proposes. Nothing is stored yet."""

    positions: dict[int, Position]
    error_um: float
    """The largest that is expected at any of them. Infinite if nothing could measure it."""
    in_words: str
    caution: str
    """Why the clicks are probably wrong, or else empty."""


@dataclass(frozen=True)
class _Fit:
    points_px: FloatArray
    errors_um: FloatArray | float
    in_words: str
    caution: str = ""


def specimen_targets(snapshot: Snapshot, target: Target) -> list[Target]:
    """Return the targets of this one's patient and specimen, in id order."""
    wanted = target.patient, target.details.specimen
    found = (t for t in snapshot.targets.values() if (t.patient, t.details.specimen) == wanted)
    return sorted(found, key=lambda sibling: natural(sibling.label))


def _margins_run(targets: Sequence[Target], margin: str) -> Sequence[Target]:
    """Return a margin's targets if enough follow each other to make a line, and otherwise all."""
    on_it = [n for n, target in enumerate(targets) if margin and target.details.margin == margin]
    is_a_run = len(on_it) >= _FEWEST_IN_A_LINE and on_it[-1] - on_it[0] == len(on_it) - 1
    return [targets[n] for n in on_it] if is_a_run else targets


def usual_span(
    snapshot: Snapshot, target: Target, slide: SlideRecord, way: Way
) -> Sequence[Target]:
    """Return the targets that are probably to be placed on the slide together with this one.

    They run from the specimen's first to its last that is as this one: unplaced, or on its slide.
    A line or grid keeps to one margin, since the specimen is turned for the next.
    """
    targets: Sequence[Target] = specimen_targets(snapshot, target)
    if way == Way.REST:
        return targets
    if way != Way.PHOTO:
        targets = _margins_run(targets, target.details.margin)

    def belongs(sibling: Target) -> bool:
        on = snapshot.slide_of(sibling.position)
        # A grid's rows are counted from its first spot, even if that was placed by hand already.
        is_begun = way == Way.GRID and on == slide and not sibling.moves[-1].fitted
        return is_begun or on in (None, snapshot.slide_of(target.position))

    alike = [n for n, sibling in enumerate(targets) if belongs(sibling)]
    return targets[alike[0] : alike[-1] + 1]


def ways_to_place(snapshot: Snapshot, target: Target, slide: SlideRecord) -> list[Way]:
    """Return up to three ways that suit an unplaced target and its fellows, the best first."""
    spans, ways = {way: usual_span(snapshot, target, slide, way) for way in Way}, []
    with suppress(UserError):
        Placer(snapshot, slide, ()).from_placed(spans[Way.REST])
        ways.append(Way.REST)
    if target.details.on_photo and len(spans[Way.PHOTO]) > 1:
        ways.append(Way.PHOTO)
    if len(line := spans[Way.LINE]) >= _FEWEST_IN_A_LINE:
        with suppress(UserError):
            line_of(line)
            ways.append(Way.LINE)
    if len(grid := spans[Way.GRID]) >= _FEWEST_IN_A_GRID:
        with suppress(UserError):
            grid_of(grid, usual_row_length(grid))
            ways.append(Way.GRID)
    return ways[:3]


def _about(length_um: float) -> str:
    return length_in_words(float(f"{length_um:.2g}"))


@dataclass(frozen=True)
class Placer:
    """Proposes positions on one slide.

    It places unplaced targets, and moves only those that a fit put there and nobody has graded.
    """

    snapshot: Snapshot
    slide: SlideRecord
    graded: Collection[int]
    """The targets that any reader has graded. A reader's own snapshot does not tell."""

    @property
    def _mpp(self) -> Scale:
        if self.slide.mpp is None:
            raise UserError(f"Set the scale of {self.slide.name} first.")
        return self.slide.mpp

    def _here(self, target: Target) -> Position | None:
        return at if (at := target.position) and at.slide == self.slide.key else None

    def _is_by_hand(self, target: Target) -> bool:
        return self._here(target) is not None and not target.moves[-1].fitted

    def _may_move(self, target: Target, is_clicked: bool = False) -> bool:
        if self._here(target) is None:
            return self.snapshot.slide_of(target.position) is None
        return target.key not in self.graded and (is_clicked or not self._is_by_hand(target))

    def _at_least_a_spot(self, error_um: float) -> float:
        """No click is better than the spot is wide, however well the clicks agree."""
        return max(error_um, self.snapshot.settings.spot_um)

    def _errors_um(
        self, error_um: float, landmarks: Sequence[Landmark], points: FloatArray
    ) -> FloatArray:
        """Return each point's error, which grows beyond the landmarks from that of a click."""
        return self._at_least_a_spot(error_um) * error_growth(landmarks, points)

    # The three ways

    def from_placed(self, targets: Sequence[Target]) -> Placement:
        """Place targets by their stage positions, going by those placed here by hand."""
        staged = [target for target in targets if target.details.stage_mm]
        if not staged:
            raise UserError(
                "These targets have no stage positions. Place them as a line or a grid, or import "
                "the columns stage_x_mm and stage_y_mm."
            )
        anchors = [(t, at) for t in staged if (at := self._here(t)) and self._is_by_hand(t)]
        anchors_mm = np.reshape([target.details.stage_mm for target, _ in anchors], (-1, 2))
        anchors_px = np.reshape([(at.x_px, at.y_px) for _, at in anchors], (-1, 2))
        fit = register(anchors_mm, anchors_px, self._mpp)
        if not (rest := [target for target in staged if self._may_move(target)]):
            raise UserError("Every target that has a stage position is placed already.")
        rest_mm = np.array([target.details.stage_mm for target in rest])
        pairs = zip(anchors_mm.tolist(), anchors_px.tolist(), strict=True)
        landmarks = [Landmark(*pair) for pair in pairs]
        errors_um = self._errors_um(fit.error_um, landmarks, rest_mm)
        words = (
            f"Fitted to {len(anchors)} placed by hand, turned {fit.rotation_degrees:z.0f}°"
            f"{' and mirrored' if fit.mirrored else ''}, with an error of up to about "
            f"{_about(errors_um.max())}."
        )
        caution = stretch_caution(fit.scale, fit.scale, "stage")
        return self._propose(rest, _Fit(fit.to_slide_px(rest_mm), errors_um, words, caution))

    def in_pattern(self, pattern: Pattern, clicks_px: Sequence[Point]) -> Placement:
        """Place a line or a grid, given a click for each of its `corners`."""
        fit = (self._line if pattern.kind == Kind.LINE else self._grid)(pattern, clicks_px)
        return self._propose(pattern.targets, fit, pattern.corners, pattern.note)

    def from_photo(
        self, targets: Sequence[Target], photo_size: Point, landmarks: Sequence[Landmark]
    ) -> Placement:
        """Place the targets that are on the photo. A landmark's first place is in its pixels."""
        if not (marked := [target for target in targets if target.details.on_photo]):
            raise UserError("None of these targets is marked on the photo.")
        on_photo = np.array([target.details.on_photo for target in marked]) * photo_size
        step = max(photo_size) / _PHOTO_STEPS
        alignment = align(landmarks, step, self._mpp, map_has_scale=False, subject="photo")
        errors_um = self._errors_um(alignment.error_um, landmarks, on_photo)
        error = _about(errors_um.max())
        points_px = alignment.to_slide_px(on_photo)
        summary = f"Fitted to {len(landmarks)} pairs{', mirrored' if alignment.is_mirrored else ''}"
        fit = _Fit(
            points_px, errors_um, f"{summary}, with an error of about {error}.", alignment.caution
        )
        # A specimen is cut and bends, so a stiffer fit that agrees does not vouch for three pairs.
        if len(landmarks) == MIN_PAIRS:
            words = (
                f"{summary}. Three always fit: their shape suggests an error of at least {error}, "
                "but only a fourth pair can measure it."
            )
            fit = replace(fit, errors_um=np.inf, in_words=words)
        others = [target.label for target in targets if not target.details.on_photo]
        note = f"Not on the photo: {listing(others, 3)}." if others else ""
        return self._propose(marked, fit, note=note)

    def _line(self, pattern: Pattern, ends_px: Sequence[Point]) -> _Fit:
        (start_px, end_px), (start, end) = ends_px, pattern.points[list(pattern.corners)]
        here_um, length = length_um(start_px, end_px, self._mpp), float(np.hypot(*(end - start)))
        if here_um < self.snapshot.settings.spot_um:
            raise UserError("The two ends are at one spot. Drag one of them to its place.")
        along, aside = along_and_aside(pattern.points, *pattern.corners)
        points_px = start_px + np.outer(along, np.subtract(end_px, start_px))
        if not pattern.is_staged:
            return _Fit(points_px, np.inf, f"Evenly, {_about(here_um / length)} apart. {_UNEVEN}")
        # Two ends always fit. What can be checked is the length. To which side a target strayed
        # cannot be known, since the section may be mirrored, so it goes on the line.
        stage_um = 1000 * length
        error_um = float(np.hypot((here_um - stage_um) / 2, np.abs(aside).max() * here_um))
        error_um = self._at_least_a_spot(error_um)
        words = (
            f"The line is {length_in_words(here_um)} long here, and was "
            f"{length_in_words(stage_um)} on the stage. The error is estimated at "
            f"{_about(error_um)}."
        )
        stretch = here_um / stage_um
        return _Fit(points_px, error_um, words, stretch_caution(stretch, stretch, "line"))

    def _grid(self, pattern: Pattern, corners_px: Sequence[Point]) -> _Fit:
        corners, mpp = pattern.points[list(pattern.corners)].tolist(), self._mpp
        landmarks = [Landmark((x, y), at) for (x, y), at in zip(corners, corners_px, strict=True)]
        try:
            alignment = align(landmarks, 0, mpp, pattern.is_staged, subject="grid")
        except UserError:
            raise UserError("These three are nearly in a line. Drag each to its corner.") from None
        points_px = alignment.to_slide_px(pattern.points)
        errors_um = self._errors_um(alignment.error_um, landmarks, pattern.points)
        error = _about(errors_um.max())
        if pattern.is_staged:
            words = f"Against the grid's shape on the stage, the error is estimated at {error}."
            return _Fit(points_px, errors_um, words, alignment.caution)
        in_row, between = map(_about, np.linalg.norm(alignment.matrix[:, :2].T * mpp, axis=1))
        words = (
            f"{in_row} apart in a row, and {between} between rows. If the steps were square, the "
            f"error is at least {error}. {_UNEVEN}"
        )
        return _Fit(points_px, np.inf, words, alignment.caution)

    # What they share

    def _propose(
        self, targets: Sequence[Target], fit: _Fit, clicked: Collection[int] = (), note: str = ""
    ) -> Placement:
        fitted = [Position(self.slide.key, x, y) for x, y in fit.points_px.tolist()]
        moving = [n for n, target in enumerate(targets) if self._may_move(target, n in clicked)]
        staying = sorted(set(range(len(targets))).difference(moving))
        least_px, most_px = np.reshape(self.slide.bounds_px, (2, 2))
        is_inside = ((fit.points_px >= least_px) & (fit.points_px <= most_px)).all(axis=1)
        inside = [n for n in moving if is_inside[n]]
        if not moving:
            raise UserError(
                "All of these are graded, placed by hand or on another slide, so they stay. Press "
                "M to move one."
            )
        if not inside:
            raise UserError("By this fit every target lies off the slide. Check the clicks.")
        miss_um, missed = self._worst_miss([(targets[n], fitted[n]) for n in staying])
        errors_um = np.maximum(fit.errors_um, np.full(len(targets), self._at_least_a_spot(miss_um)))
        half_field_um = self.snapshot.settings.field_um / 2
        is_rough = (errors_um > half_field_um) | bool(fit.caution)
        caution = fit.caution
        if miss_um > half_field_um:
            caution, missed = f"{missed} {caution or 'Check the clicks.'}", ""
        margins = sorted({targets[n].details.margin for n in inside} - {""})
        positions = {
            targets[n].key: replace(fitted[n], approximate=bool(is_rough[n])) for n in inside
        }
        rough, off_slide = int(is_rough[inside].sum()), len(moving) - len(inside)
        how_many = "The positions" if rough == len(inside) else count(rough, "position")
        sentences = (
            fit.in_words,
            missed,
            f"{how_many} will be marked approximate." if rough else "",
            f"Not moved: {listing([targets[n].label for n in staying], 3)}." if staying else "",
            f"{count(off_slide, 'target')} would lie off the slide." if off_slide else "",
            f"They are on several margins: {listing(margins)}." if len(margins) > 1 else "",
            note,
        )
        words = " ".join(filter(None, sentences))
        return Placement(positions, float(errors_um[inside].max()), words, caution)

    def _worst_miss(self, staying: Sequence[tuple[Target, Position]]) -> tuple[float, str]:
        """Return by how much the fit misses the targets that stay on this slide, also in words."""
        misses_um = {
            target.label: at.distance_um(fitted, self._mpp)
            for target, fitted in staying
            if (at := self._here(target))
        }
        label, miss_um = max(misses_um.items(), key=lambda miss: miss[1], default=("", 0.0))
        is_felt = miss_um > self.snapshot.settings.spot_um
        return miss_um, f"It misses {label} by {_about(miss_um)}." if is_felt else ""
