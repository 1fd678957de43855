"""Gathering the licenses of the libraries and fonts that went into the app."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path, PureWindowsPath

HERE = Path(__file__).resolve().parent
_LICENSE_NAME = re.compile(r"licen[cs]e|copying|copyright|notice", re.IGNORECASE)
_NOT_TEXT = {".py", ".pyc", ".pyi", ".docx", ".rtf"}


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    license_name: str
    files: frozenset[PureWindowsPath]
    """Relative to the Python's own folder. As on Windows, capitals make no difference."""
    licenses: list[Path]


def _is_license(path: Path) -> bool:
    return bool(_LICENSE_NAME.search(str(path))) and path.suffix.lower() not in _NOT_TEXT


def _wheels(prefix: Path) -> Iterator[Package]:
    site = Path("Lib", "site-packages")
    for wheel in distributions(path=[str(prefix / site)]):
        files = [site / file for file in wheel.files or ()]
        stated = wheel.metadata.get_all("License-Expression") or wheel.metadata.get_all("License")
        yield Package(
            wheel.name,
            wheel.version,
            stated[0] if stated and "\n" not in stated[0] else "",
            frozenset(map(PureWindowsPath, files)),
            [prefix / file for file in files if _is_license(file)],
        )


def _conda_packages(prefix: Path) -> Iterator[Package]:
    for path in (prefix / "conda-meta").glob("*.json"):
        record = json.loads(path.read_bytes())
        texts = Path(record["extracted_package_dir"], "info", "licenses").rglob("*")
        yield Package(
            record["name"],
            record["version"],
            record["license"],
            frozenset(PureWindowsPath(file) for file in record["files"]),
            [text for text in texts if text.is_file() and text.suffix.lower() not in _NOT_TEXT],
        )


def bundled_packages(prefix: Path, bundled: Iterable[PureWindowsPath]) -> list[Package]:
    """Return the packages that the files, relative to `prefix`, came from.

    Raises LookupError for a file of no package, since its license would be missing.
    """
    unclaimed, found = set(bundled), []
    for package in (*_wheels(prefix), *_conda_packages(prefix)):
        if unclaimed & package.files:
            found.append(package)
            unclaimed -= package.files
    if unclaimed:
        raise LookupError(f"No package has {', '.join(sorted(map(str, unclaimed)))}.")
    return sorted(found, key=lambda package: package.name.lower())


def _section(title: str, licenses: Iterable[Path]) -> str:
    texts = {path.read_text("utf-8", "replace").strip(): path.name for path in sorted(licenses)}
    parts = (f"--- {name} ---\n\n{text}" for text, name in texts.items())
    return "\n\n".join([f"{'=' * 100}\n{title}\n{'=' * 100}", *parts])


def notices(packages: Iterable[Package]) -> str:
    sections = [
        (HERE / "notices.txt").read_text("utf-8"),
        _section("Inter, as Inter Review", [HERE.parent / "resources" / "fonts" / "LICENSE.txt"]),
    ]
    for package in packages:
        title = f"{package.name} {package.version}   {package.license_name}".strip()
        sections.append(_section(title, package.licenses))
    # The wheels of Qt and slideio have no texts for the libraries that are built into them.
    sections.append(_section("Built into Qt and slideio", (HERE / "licenses").iterdir()))
    return "\n\n".join(sections) + "\n"
