import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def python(*words):
    """How long a whole new process takes."""
    line = [sys.executable, *map(str, words)]
    return seconds(lambda: subprocess.run(line, check=True, cwd=ROOT, stdout=subprocess.DEVNULL))


def command(*words):
    return python("main.py", *words)


def say(work, figure, baseline):
    print(f"{work}: {figure}; baseline: {baseline}", flush=True)
