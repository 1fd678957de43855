import numpy as np
import openslide
import pytest
from PIL import Image

from core.demo.scanning import write_slide
from core.demo.section import HEIGHT_PX, INKS, MAP_UM, WIDTH_PX, TissueSection
from core.demo.textures import GLASS, SIDE, Textures

STROMA, TUMOR, FAT = (230, 160, 200), (150, 80, 160), (250, 240, 150)


def test_each_kind_of_tissue_is_drawn_where_it_lies_at_every_level(tmp_path):
    y_px, x_px = np.indices((HEIGHT_PX // MAP_UM, WIDTH_PX // MAP_UM)) * MAP_UM
    nests = (x_px > 3000) & (x_px < 5000)
    section = TissueSection(tissue=x_px < 9000, involved=nests, nests=nests, fat=y_px > 4000)
    plain = (Image.new("RGB", (SIDE, SIDE), color) for color in (STROMA, TUMOR, FAT))
    ink_px = {"lateral": np.array([[1400.0, 1000], [1400, 2000]])}
    write_slide(tmp_path / "slide.tif", section, Textures(*plain, None), ink_px)

    expected = {
        (120, 1500): STROMA,
        (1400, 1500): INKS["lateral"],
        (1400 + SIDE, 1500): STROMA,  # the same piece of the texture as under the ink
        (2950, 1500): STROMA,
        (3050, 1500): TUMOR,
        (4000, 6000): TUMOR,
        (6000, 6000): FAT,
        (9100, 6000): GLASS,
    }
    with openslide.OpenSlide(tmp_path / "slide.tif") as slide:
        assert slide.level_downsamples == (1, 4, 16)
        for at_px, color in expected.items():
            for level in (0, 1):
                found = slide.read_region(at_px, level, (1, 1)).getpixel((0, 0))[:3]
                assert found == pytest.approx(color, abs=12), (at_px, level)
        assert slide.read_region((6000, 6000), 2, (1, 1)).getpixel((0, 0))[:3] == pytest.approx(
            FAT, abs=12
        )
