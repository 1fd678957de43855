"""python -m tests.fuzzing ROUNDS SEED [FILE...] reads mangled spectrum files, under caps.

Each must give sound data or a UserError, within 1 GiB more memory and 10 s of CPU. POSIX only.
"""

import random
import resource
import signal
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

from core.errors import UserError
from core.spectra.readers.detect import read_scans
from tests import spectrum_files as files

SCRAPS = [
    *(bytes([byte]) for byte in b'\0\n\r\t ,;."#-=?%1EJs\x7f\x80\xff'),
    *(b"\xff" * 4, b"\xff\xff\xff\x7f", b"\0" * 8, b"\0\0\x80\x7f", b"\0\0\1\0"),
    *(b"e999", b"nan", b"9" * 12, b"9" * 400, b"##END=", b"\n\n", b"\t" * 300),
]


class TooSlow(BaseException):
    pass


def mangled(content, chance):
    for _ in range(chance.choice([1, 1, 2, 5])):
        near_start = chance.random() ** chance.choice([1, 4])
        at, scrap = int(len(content) * near_start), chance.choice(SCRAPS)
        rest = chance.choice([at, *[at + len(scrap)] * 5, at + 40, at // 2, len(content)])
        content = content[:at] + scrap + content[rest:]
    return content


def check(path):
    try:
        scans = read_scans(path)
    except UserError as error:
        if isinstance(error.__cause__, MemoryError | Warning):
            raise
        return
    for scan in scans:
        assert np.diff(scan.axis).min() > 0 and np.isfinite(scan.axis).all()
        assert scan.intensity.shape[1:] == scan.axis.shape and len(scan.measured())
        assert scan.stage_mm is None or scan.stage_mm.shape == (len(scan), 2)


def stop(*_):
    raise TooSlow


def fuzz(samples, rounds, seed, path):
    """How many files failed."""
    for content in samples.values():  # loads the libraries before the cap
        path.write_bytes(content)
        check(path)
    if sys.platform == "linux":
        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + 2**30, used + 2**30))
    signal.signal(signal.SIGPROF, stop)
    warnings.simplefilter("error")
    failures = 0
    for name, content in samples.items():
        for round_ in range(rounds):
            path.write_bytes(mangled(content, random.Random(f"{seed} {round_}")))
            signal.setitimer(signal.ITIMER_PROF, 10)
            try:
                check(path)
            except (Exception, TooSlow) as error:
                failures += 1
                print(f"{name}, round {round_}: {error!r} {error.__cause__!r}", flush=True)
            signal.setitimer(signal.ITIMER_PROF, 0)
    return failures


if __name__ == "__main__":
    rounds, seed, *names = sys.argv[1:]
    writers = [*files.OUR_OWN, files.wip, files.opus, files.npy, files.npz]
    samples = {name: Path(name).read_bytes() for name in names}
    samples = samples or {write.__name__: write(files.counts()) for write in writers}
    with tempfile.TemporaryDirectory() as folder:
        failures = fuzz(samples, int(rounds), seed, Path(folder) / "mangled")
    print(f"{failures} of {int(rounds) * len(samples):,} files failed")
    sys.exit(bool(failures))
