"""Make the two files in resources/fonts from Inter 3's variable font.

    pip install fonttools skia-pathops
    python packaging/make_fonts.py Inter-roman.var.ttf

Debian's fonts-inter-variable has that file. The family gets a name of its own, so that an Inter
which is installed on the computer is never taken for it.
"""

import sys
from pathlib import Path

from fontTools import subset
from fontTools.ttLib import TTFont
from fontTools.varLib.instancer import OverlapMode, instantiateVariableFont

FAMILY = "Inter Review"
FOLDER = Path(__file__).parent.parent / "resources" / "fonts"
LATIN_GREEK_CYRILLIC = "20-17F,1A0-1B0,218-21B,2B0-36F,370-3CE,400-4FF,1E00-1EFF"
SYMBOLS = "2000-20BF,2100-2717"


def use_tabular_digits(font: TTFont) -> None:
    """Make digits of one width the default, since ReportLab applies no OpenType features."""
    substitutions = font["GSUB"].table
    feature = next(f for f in substitutions.FeatureList.FeatureRecord if f.FeatureTag == "tnum")
    tabular = substitutions.LookupList.Lookup[feature.Feature.LookupListIndex[0]].SubTable[0]
    glyphs = {code: tabular.mapping[font.getBestCmap()[code]] for code in b"0123456789"}
    for table in font["cmap"].tables:
        table.cmap.update(glyphs)


def make(source: Path, style: str, weight: int) -> None:
    font = TTFont(source)
    use_tabular_digits(font)
    # Kerning and accents only: Inter's ligatures would turn an id such as 3x9 into 3×9.
    subsetter = subset.Subsetter(subset.Options(layout_features=["kern", "mark"], name_IDs=["*"]))
    subsetter.populate(unicodes=subset.parse_unicodes(f"{LATIN_GREEK_CYRILLIC},{SYMBOLS}"))
    subsetter.subset(font)
    font = instantiateVariableFont(font, {"wght": weight}, overlap=OverlapMode.REMOVE)
    del font["STAT"]
    postscript = f"{FAMILY.replace(' ', '')}-{style}"
    names = {1: FAMILY, 2: style, 3: postscript, 4: f"{FAMILY} {style}", 6: postscript}
    font["name"].names = [name for name in font["name"].names if name.nameID in (0, 5, 13, 14)]
    for number, name in names.items():
        font["name"].setName(name, number, 3, 1, 0x409)
    if style == "Bold":  # declared so, or a system that is asked for bold would thicken it again
        font["OS/2"].usWeightClass = 700
        font["OS/2"].fsSelection = font["OS/2"].fsSelection & ~0x40 | 0x20
        font["head"].macStyle = 1
    font.save(FOLDER / f"{postscript}.ttf")


if __name__ == "__main__":
    make(Path(sys.argv[1]), "Regular", 400)
    make(Path(sys.argv[1]), "Bold", 600)
