import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import shapely
from pypdf import PdfReader

from core.actions import annotations, readers, signing
from core.blinding.map_reference import reference_of
from core.errors import UserError
from core.maps.alignment import align
from core.maps.labels import label_points
from core.models.panel import UNLABELED
from core.results.cases import answer
from core.results.cases.case import Case
from core.results.cases.signature import Status
from core.results.reading import read_results
from core.review.ink import tumor_to_ink
from core.slides import qupath
from core.slides.qupath_classes import Marking
from core.slides.shapes import Category, Drawing, Form, Shape
from core.study import checksums, creation, database
from core.study.store import Study
from tests.core.importing.test_qupath import drawings, feature, new_study, stored, write
from tests.simulated_maps import STEP_MM, disc, grid_mm, landmarks, surroundings

INK = feature(shapely.LineString([(100, 0), (100, 900)]), "Medial margin")


@pytest.fixture
def path(tmp_path):
    return new_study(tmp_path / "a.study")


def on_ink(of_class, top=0, **properties):
    return feature(shapely.box(50, top, 150, top + 50), of_class, **properties)


def on_the_ink(path):
    return [found.category for found in tumor_to_ink(stored(path), 1) if found.distance_um == 0]


@pytest.mark.parametrize(
    ("case", "classes", "targets"),
    [
        ("a_pathologists_classes", ["invasive", "in situ", "LCIS"], []),
        ("a_subclass_of_tumor", ["in situ"], []),
        ("detected_cells", [], ["T1"]),
    ],
)
def test_the_lab_cases(cli, real_data, tmp_path, case, classes, targets):
    files = (real_data / "lab" / case).glob("slide.*")
    cli("import", path := tmp_path / "a.study", *files, "--patient", "P1")
    assert [d.category for d in drawings(path) if d.shape.form == Form.OUTLINE] == classes
    assert [target.label for target in stored(path).targets.values()] == targets


@pytest.mark.parametrize(
    ("of_class", "positive"),
    [("Tumour: comedo DCIS", ["in situ"]), ("Lobular carcinoma in situ", []), ("Tumor bed", [])],
)
def test_a_margin_follows_the_classs_words_also_through_an_export(cli, path, of_class, positive):
    said = cli("import", path, write(path.with_name("a.geojson"), on_ink(of_class), INK))
    assert on_the_ink(path) == positive and f'"{of_class}" as' in said
    cli("export", path, out := path.with_name("out.geojson"))
    assert "Nothing new" in cli("import", path, out)


def test_an_unknown_class_is_asked_about_once_per_study(cli, path):
    file = write(path.with_name("a.geojson"), on_ink("Paget"), on_ink("Narbe", 100), INK)
    refusal = cli("import", path, file, status=1)
    assert '"Paget" and "Narbe"' in refusal and "--class" in refusal and not drawings(path)
    assert '"Narbe" means' in cli("import", path, file, "--class", "Paget=in situ", status=1)
    cli("import", path, file, "--class", "paget=In situ", "--class", "Narbe=other")
    assert on_the_ink(path) == ["in situ"]
    cli("import", path, write(path.with_name("b.geojson"), on_ink("PAGET", 200)))
    assert drawings(path)[-1].title == "in situ: PAGET"
    cli("import", path, file, "--class", "Narbe=invasive", "--replace")
    assert sorted(on_the_ink(path)) == ["in situ", "invasive"]


def test_a_name_without_a_class_is_asked_about_only_if_it_speaks_of_tumor_or_ink(cli, path):
    file = path.with_name("a.geojson")
    cli("import", path, write(file, on_ink(None, name="look here")))
    assert "DCIS?" in cli("import", path, write(file, on_ink(None, 99, name="DCIS?")), status=1)


def test_detected_points_are_no_targets(cli, path):
    cells = feature(shapely.MultiPoint([(1, 2), (3, 4)]), "Tumor", objectType="detection")
    cell = feature(shapely.Point(7, 7), name="nucleus", objectType="cell")
    file = path.with_name("a.geojson")
    assert "only detections" in cli("import", path, write(file, cells, cell), status=1)
    said = cli("import", path, write(file, cells, cell, feature(shapely.Point(5, 5), name="S4")))
    assert "detections or shapes of no size: 3 in" in said
    assert [target.label for target in stored(path).targets.values()] == ["S4"]


@pytest.mark.parametrize("suffix", [".tsv", ".geojson"])
def test_one_name_for_several_points_is_asked_about(cli, path, suffix):
    file = path.with_name(f"a{suffix}")
    file.write_text("x\ty\tname\n5\t6\tspots\n70\t80\tspots\n9\t9\tS3\n")
    if suffix == ".geojson":
        several = feature(shapely.MultiPoint([(5, 6), (70, 80)]), name="spots")
        write(file, several, feature(shapely.Point(9, 9), name="S3"))
    assert 'share the name "spots"' in cli("import", path, file, status=1)
    cli("import", path, file, "--unnamed-points")
    assert [target.label for target in stored(path).targets.values()] == ["a-1", "a-2", "S3"]


def test_a_tangle_and_a_file_with_too_many_vertices_are_refused(cli, path, monkeypatch):
    scribble = shapely.Polygon(np.random.default_rng(0).uniform(0, 500, (1000, 2)))
    file = write(path.with_name("a.geojson"), feature(scribble, "Tumor"), INK)
    assert "crosses itself more than 20,000" in cli("import", path, file, status=1)
    monkeypatch.setattr(qupath, "MAX_GEOJSON_VERTICES", 900)
    assert "more than 900 vertices" in cli("import", path, file, status=1)


def as_format_2_imported(folder, *rows):
    """Unpack the format 2 study, whose case is signed, with its outlines imported as given.

    Each row is a class and a label. The signature does not depend on either.
    """
    shutil.unpack_archive(Path(__file__).parents[2] / "formats" / "v2.zip", folder)
    with closing(database.connect(folder / "trial.study")) as db:
        db.executescript(creation.unprotecting_script(db))
        outlines = db.execute("SELECT seq FROM annotations WHERE form = 'outline'").fetchall()
        for (seq,), row in zip(outlines, rows, strict=False):
            db.execute("UPDATE annotations SET class = ?, label = ? WHERE seq = ?", [*row, seq])
            db.execute("UPDATE events SET action = 'imported annotation' WHERE seq = ?", [seq])
        checksums.seal(db)
    return folder / "trial.study"


def first_case(study):
    return Case.of(read_results(study), 1)


@pytest.mark.parametrize(
    ("row", "corrected", "kinds"),
    [(("other", "DCIS high grade"), "in situ", ["in situ"]), (("in situ", ""), "LCIS", [])],
)
def test_an_earlier_versions_classes_are_in_doubt_until_checked(
    cli, tmp_path, row, corrected, kinds
):
    path = as_format_2_imported(tmp_path, row)
    said = cli("report", path, pdf := tmp_path / "a.pdf", "--patient", "P1", "--signed")
    assert "margins may be wrong" in said and "IN DOUBT" in PdfReader(pdf).pages[0].extract_text()
    with Study(path) as study:
        case, reader = first_case(study), readers.sign_in(study, "Reader 1")
        reference = reference_of(study.snapshot, study.snapshot.maps[1])
        assert Status.of(case).is_current and "margins may be wrong" in answer.headline(case)
        with pytest.raises(UserError, match="margins may be wrong"):
            signing.sign(study, reader, case, b"", "")
        annotations.check_classes(study, reader, {case.unchecked[0].key: Category(corrected)})
        case = first_case(study)
        assert not case.unchecked and [distance.category for distance in case.ink] == kinds
        assert Status.of(case).word == "Changed since signing"
        assert reference_of(study.snapshot, study.snapshot.maps[1]) == reference


def test_confirming_a_class_leaves_the_case_signed(tmp_path):
    with Study(as_format_2_imported(tmp_path, ("in situ", ""), ("other", "a (Stroma)"))) as study:
        (doubted,) = first_case(study).unchecked
        annotations.check_classes(study, "Reader 1", {doubted.key: Category.IN_SITU})
        assert not first_case(study).unchecked and Status.of(first_case(study)).is_current


def test_the_labs_own_file_confirms_a_class_and_our_export_does_not(cli, tmp_path):
    path = as_format_2_imported(tmp_path, ("in situ", ""))
    cli("export", path, out := tmp_path / "out.geojson")
    cli("import", path, next(tmp_path.glob(f"{out.stem}*.geojson")))
    with Study(path) as study:
        (doubted,) = first_case(study).unchecked
    file = write(tmp_path / "a.geojson", feature(doubted.drawing.shape.geometry, "DCIS"))
    cli("import", path, file, "--patient", "P1")
    with Study(path) as study:
        assert not first_case(study).unchecked and Status.of(first_case(study)).is_current


def test_lcis_labels_no_point_of_a_map():
    everywhere = Shape.of(Form.OUTLINE, shapely.box(-9999, -9999, 9999, 9999))
    alignment = align(landmarks(), STEP_MM, (4, 4), True)
    for category, alone in ((Category.HEALTHY, 0), (Category.TUMOR, 1)):
        drawn = [Drawing(everywhere, category), Drawing(everywhere, Category.LCIS)]
        assert set(label_points(grid_mm(), alignment, drawn[:1])) == {alone}
        assert set(label_points(grid_mm(), alignment, drawn)) == {UNLABELED}


def test_an_outline_of_many_vertices_labels_the_points_that_it_would_with_few():
    alignment = align(landmarks(slip_px=8), STEP_MM, (4, 4), True)
    few = [disc(), surroundings()]
    many = [
        Drawing(Shape.of(Form.OUTLINE, d.shape.geometry.segmentize(0.3)), d.category) for d in few
    ]
    labels = label_points(grid_mm(), alignment, few)
    assert set(labels) == {0, 1, UNLABELED}
    assert (label_points(grid_mm(), alignment, many) == labels).all()


@pytest.mark.parametrize(
    ("of_class", "name"),
    [
        ("Ink: artifact", ""),
        ("Ink: not a margin", ""),
        ("Deep margin: DCIS + IDC", ""),
        ("", "Invasives Karzinom"),
        ("", "Tumeur 2"),
        ("", "PLCIS"),
    ],
)
def test_what_could_make_or_hide_a_positive_margin_is_asked_about(of_class, name):
    outline = Shape.of(Form.OUTLINE, shapely.box(0, 0, 9, 9))
    assert Marking(outline, of_class, name).category({}) is None


def test_a_name_says_which_kind_of_tumor_the_stock_class_is(cli, path):
    drawn = on_ink("Tumor", name="LCIS 1"), on_ink("Tumor", 100, name="DCIS"), INK
    cli("import", path, write(path.with_name("a.geojson"), *drawn))
    assert on_the_ink(path) == ["in situ"]
    cli("export", path, out := path.with_name("out.geojson"))
    assert "Nothing new" in cli("import", path, out)
