"""A simulated DICOM slide: a file for each level, and one for the label."""

import imagecodecs
import pydicom
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.encaps import encapsulate
from pydicom.uid import generate_uid

from tests.simulated import slide_pixels

TILE = 128
_SYNTAXES = {"": "1.2.840.10008.1.2.1", "jpegls": "1.2.840.10008.1.2.4.80"}


def _item(**values):
    item = Dataset()
    item.update(values)
    return item


def _write(path, series, kind, pixels, mpp, codec):
    height, width = pixels.shape[:2]
    frames = [
        pixels[y : y + TILE, x : x + TILE].copy()
        for y in range(0, height, TILE)
        for x in range(0, width, TILE)
    ]
    measures = _item(PixelSpacing=[mpp[1] / 1000, mpp[0] / 1000])
    file = _item(
        SOPClassUID=pydicom.uid.VLWholeSlideMicroscopyImageStorage,
        SOPInstanceUID=generate_uid(),
        SeriesInstanceUID=series,
        ImageType=kind.split(),
        DimensionOrganizationType="TILED_FULL",
        SamplesPerPixel=3,
        PhotometricInterpretation="RGB",
        PlanarConfiguration=0,
        NumberOfFrames=len(frames),
        Rows=TILE,
        Columns=TILE,
        BitsAllocated=8,
        BitsStored=8,
        HighBit=7,
        PixelRepresentation=0,
        TotalPixelMatrixColumns=width,
        TotalPixelMatrixRows=height,
        SharedFunctionalGroupsSequence=[_item(PixelMeasuresSequence=[measures])],
    )
    if codec:
        encode = getattr(imagecodecs, f"{codec}_encode")
        file.PixelData = encapsulate(
            [bytes(encode(frame)) for frame in frames], has_bot=width > 256
        )
    else:
        file.PixelData = b"".join(frame.tobytes() for frame in frames)
    file.file_meta = FileMetaDataset()
    file.file_meta.TransferSyntaxUID = _SYNTAXES[codec]
    file.save_as(path, enforce_file_format=True)
    return path


def write_dicom(folder, codec="", seed=0):
    """Returns the label, the reduction and the base level, which is their order by name."""
    folder.mkdir(exist_ok=True)
    pixels, series = slide_pixels(512, 256, seed), generate_uid()
    parts = (
        ("ORIGINAL PRIMARY LABEL NONE", pixels[:TILE, :TILE], (99, 99)),
        ("DERIVED PRIMARY VOLUME RESAMPLED", pixels[::2, ::2], (8, 4)),
        ("ORIGINAL PRIMARY VOLUME NONE", pixels, (4, 2)),
    )
    return [
        _write(folder / f"{seed}-{index}.dcm", series, *part, codec)
        for index, part in enumerate(parts)
    ]
