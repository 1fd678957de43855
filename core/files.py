"""Reading a file with plain errors, and writing one so that a failure leaves the old one."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from core.errors import UserError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` only if the block succeeds."""
    draft = path.with_name(f".{uuid.uuid4().hex[:12]}{path.suffix}")
    try:
        draft.touch(exist_ok=False)
        yield draft
        with draft.open("r+b") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    except OSError as error:
        raise UserError(
            f"Could not write {path}: {error.strerror or error}. Check that the folder exists and "
            "has room, and that no other program has the file open."
        ) from error
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn the system's refusal to read `path` into a plain message."""
    try:
        yield
    except FileNotFoundError as error:
        raise UserError(f"{path} does not exist. Check the name and the folder.") from error
    except OSError as error:
        raise UserError(
            f"Could not read {path}: {error.strerror or error}. Check that it is a file that you "
            "may open, and that its drive is connected."
        ) from error
