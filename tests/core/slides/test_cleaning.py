"""A cleaned copy has the slide's tissue, and no other picture and no text."""

from functools import partial
from types import SimpleNamespace

import imagecodecs
import numpy as np
import openslide
import pydicom
import pytest
import tifffile
from PIL import Image, ImageDraw
from pydicom.encaps import encapsulate, generate_frames

from core.progress import silent
from core.slides import clean_tiff, cleaning
from core.slides.cleaning import Cleaner
from core.slides.dicom import members
from core.slides.opening import open_source
from tests.simulated import slide_pixels
from tests.simulated_dicom import write_dicom

NAME = "Zebulon"
LABEL = np.resize(np.frombuffer(NAME.encode(), np.uint8), (64, 96, 3))
TISSUE = slide_pixels(768, 512)


def svs(path):
    about = f"Aperio Image Library v12\n768x512|MPP = 0.5|Filename = {NAME}"
    how = {"metadata": None, "description": about, "software": NAME}
    with tifffile.TiffWriter(path := path.with_suffix(".svs")) as tiff:
        tiff.write(TISSUE, tile=(256, 256), compression="jpeg", **how)
        tiff.write(TISSUE[::8, ::8], **how)
        tiff.write(TISSUE[::4, ::4], tile=(256, 256), compression="jpeg", **how)
        tiff.write(LABEL, subfiletype=1, description="Aperio Image\nlabel", metadata=None)
    return path


def ome(path):
    with tifffile.TiffWriter(path := path.with_suffix(".ome.tif")) as tiff:
        tiff.write(LABEL, metadata={"Name": "label"})
        tiff.write(TISSUE, tile=(128, 128), compression="jpeg", subifds=1, metadata={"Name": NAME})
        tiff.write(TISSUE[::2, ::2], tile=(128, 128), compression="jpeg", subfiletype=1)
    return path


def label_among_levels(path):
    with tifffile.TiffWriter(path := path.with_suffix(".tif")) as tiff:
        tiff.write(TISSUE, tile=(256, 256), metadata=None)
        tiff.write(LABEL[:, :48], tile=(64, 64), subfiletype=1, metadata=None)
    return path


def label_shaped_like_a_level(path):
    with tifffile.TiffWriter(path := path.with_suffix(".tif")) as tiff:
        tiff.write(TISSUE, tile=(256, 256), metadata=None)
        tiff.write(TISSUE[::2, ::2], tile=(256, 256), subfiletype=1, metadata=None)
        tiff.write(LABEL, tile=(64, 64), subfiletype=1, metadata=None)
    return path


def with_notes(tile):
    """The tile with the name in a comment and, unless it is JPEG 2000, as EXIF too."""
    note = (len(NAME) + 3).to_bytes(2) + NAME.encode() + b" "
    if tile.startswith(b"\xff\x4f"):
        size_end = 4 + int.from_bytes(tile[4:6])
        return tile[:size_end] + b"\xff\x64" + note + tile[size_end:]
    return tile[:2] + b"\xff\xfe" + note + b"\xff\xff\xe1" + note + tile[2:]


def notes_in_tiles(path, compression="jpeg", encode=imagecodecs.jpeg_encode):
    parts = [TISSUE[y : y + 256, x : x + 256] for y in (0, 256) for x in (0, 256, 512)]
    tifffile.imwrite(
        path := path.with_suffix(".tif"),
        (with_notes(encode(part)) for part in parts),
        shape=TISSUE.shape,
        dtype=np.uint8,
        tile=(256, 256),
        compression=compression,
    )
    return path


def notes_in_jpeg_2000_tiles(path):
    return notes_in_tiles(path, "jpeg2000", partial(imagecodecs.jpeg2k_encode, codecformat="j2k"))


def notes_in_dicom_tiles(path):
    for file in (files := write_dicom(path, "jpegls")):
        scan = pydicom.dcmread(file)
        tiles = generate_frames(scan.PixelData, number_of_frames=scan.NumberOfFrames)
        scan.PixelData = encapsulate([with_notes(tile) for tile in tiles])
        scan.save_as(file)
    return files[-1]


def finer_scan_second(path):
    """Two scans of one size, with their tissue where no sample falls."""
    with tifffile.TiffWriter(path := path.with_suffix(".ome.tif")) as tiff:
        for mpp, tissue in ((2, TISSUE[:90, :90]), (0.5, TISSUE[200:290, 200:290])):
            glass = np.full_like(TISSUE, 240)
            glass[:90, :90] = tissue
            about = {"Name": NAME, "PhysicalSizeX": mpp, "PhysicalSizeY": mpp}
            tiff.write(glass, tile=(256, 256), metadata=about)
    return path


def turned(path):
    tags = [(274, "H", 1, 6), (315, "s", 0, NAME)]
    tifffile.imwrite(path := path.with_suffix(".tif"), TISSUE, tile=(256, 256), extratags=tags)
    return path


def deep(path):
    pixels = TISSUE.astype(np.uint16) * 16
    tifffile.imwrite(path := path.with_suffix(".tif"), pixels, tile=(256, 256), description=NAME)
    return path


def turned_photo(path):
    exif = Image.Exif()
    exif[274], exif[315] = 6, NAME
    Image.fromarray(TISSUE).save(path := path.with_suffix(".jpg"), exif=exif)
    return path


def dicom(path):
    for file in (files := write_dicom(path, "jpegls")):
        scan = pydicom.dcmread(file)
        scan.PatientName = scan.SharedFunctionalGroupsSequence[0].ImageComments = NAME
        scan.private_block(0x7FE1, "After the pixels", create=True).add_new(1, "LO", NAME)
        scan.preamble = NAME.encode().ljust(128)
        scan.save_as(file)
    return files[-1]


def cleaner_of(path):
    layout = open_source(path).layout
    return Cleaner(SimpleNamespace(path=path, orientation=layout.orientation))


def pixels(path):
    source = open_source(path)
    return np.asarray(source.read(0, source.layout.bounds_px))


def bytes_in(folder):
    return b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())


@pytest.mark.parametrize(
    ("write", "levels", "keeps_its_tiles"),
    [
        (svs, 2, True),
        (ome, 2, True),
        (label_among_levels, 1, True),
        (label_shaped_like_a_level, 2, True),
        (notes_in_tiles, 1, True),
        (notes_in_jpeg_2000_tiles, 1, True),
        (notes_in_dicom_tiles, 2, True),
        (turned, 1, True),
        (dicom, 2, True),
        (deep, 1, False),
        (finer_scan_second, 1, False),
        (turned_photo, 1, False),
    ],
)
def test_the_tissue_is_the_same_and_the_name_is_gone(
    tmp_path, monkeypatch, write, levels, keeps_its_tiles
):
    path = write(tmp_path / "scan")
    assert NAME.encode() in bytes_in(tmp_path)
    if keeps_its_tiles:  # and so it can be of any size
        monkeypatch.setattr(cleaning, "MAX_UNTILED_PIXELS", 0)
    (out := tmp_path / "out").mkdir()
    copy = cleaner_of(path).write(out / "slide", silent)
    assert NAME.encode() not in bytes_in(out)
    assert np.array_equal(pixels(copy), pixels(path))
    assert len(open_source(copy).layout.levels) == levels


def test_a_large_scan_whose_tiles_cannot_be_copied_is_not_cleaned(tmp_path, monkeypatch):
    monkeypatch.setattr(cleaning, "MAX_UNTILED_PIXELS", 1000)
    assert not cleaner_of(deep(tmp_path / "scan")).can_clean


def test_a_copy_that_shows_other_pixels_is_thrown_away(tmp_path, monkeypatch):
    path = svs(tmp_path / "scan")
    monkeypatch.setattr(cleaning, "MAX_UNTILED_PIXELS", 0)
    coding = clean_tiff._coding
    wrong = {"photometric": "rgb", "compressionargs": {"outcolorspace": "RGB"}}
    monkeypatch.setattr(clean_tiff, "_coding", lambda page: coding(page) | wrong)
    assert cleaner_of(path).write(tmp_path / "slide", silent) is None
    assert list(tmp_path.iterdir()) == [path]


def test_a_real_scan_loses_its_label_its_overview_and_its_file_name(real_data, tmp_path):
    path = real_data / "slides" / "CMU-1-Small-Region.svs"
    copy = cleaner_of(path).write(tmp_path / "slide", silent)
    with openslide.OpenSlide(path) as was, openslide.OpenSlide(copy) as now:
        assert {"label", "macro"} <= set(was.associated_images) and not now.associated_images
        whole = (0, 0), 0, was.dimensions
        assert was.read_region(*whole).tobytes() == now.read_region(*whole).tobytes()
    assert b"CMU-1" in path.read_bytes() and b"CMU-1" not in copy.read_bytes()


def test_uncompressed_pixels_that_start_like_a_jpeg_are_kept(tmp_path):
    tissue = TISSUE.copy()
    tissue[0, 256:258] = (0xFF, 0xD8, 0xFF), (0xE1, 0x10, 0xE0)
    tifffile.imwrite(path := tmp_path / "scan.tif", tissue, tile=(256, 256))
    copy = cleaner_of(path).write(tmp_path / "slide", silent)
    assert np.array_equal(pixels(copy), tissue)


def test_a_dicom_tile_with_a_wrong_length_does_not_bring_the_tags_after_it(tmp_path):
    path = dicom(tmp_path / "scan")
    for file in (member.path for member in members(path) if member.is_level):
        stored = bytearray(file.read_bytes())
        length_at = stored.rindex(b"\xfe\xff\x00\xe0") + 4
        stored[length_at : length_at + 4] = (len(stored) - length_at - 4).to_bytes(4, "little")
        file.write_bytes(stored)
    (out := tmp_path / "out").mkdir()
    cleaner_of(path).write(out / "slide", silent)
    assert NAME.encode() not in bytes_in(out)


def test_a_white_label_is_told_from_a_level_that_is_mostly_glass(tmp_path):
    glass, label = np.full((2048, 3072, 3), 240, np.uint8), Image.new("RGB", (768, 512), "#f4f4f4")
    glass[1300:1556, 100:356] = TISSUE[:256, :256]
    ImageDraw.Draw(label).text((40, 20), f"{NAME}\nS27-0041", "black", font_size=28)
    with tifffile.TiffWriter(path := tmp_path / "scan.tif") as tiff:
        tiff.write(glass, tile=(256, 256), metadata=None)
        tiff.write(glass[::2, ::2], tile=(256, 256), subfiletype=1, metadata=None)
        tiff.write(np.asarray(label), tile=(256, 256), subfiletype=1, metadata=None)
    copy = cleaner_of(path).write(tmp_path / "slide", silent)
    assert len(open_source(copy).layout.levels) == 2
