"""A Windows 10 with no Python, under Wine, on a screen of its own."""

import os
import subprocess
import time
from contextlib import ExitStack, contextmanager

from windows_python import windows_path, wine_environment

USER = "Zoë Müller"
PATIENCE_SECONDS = 400


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (found := condition()):
        assert time.monotonic() < deadline, f"Waited in vain for {what}."
        time.sleep(0.5)
    return found


class Computer:
    def __init__(self, folder, env):
        self.folder, self.env, self._started = folder, env, []
        self.drive = folder / "wine" / "drive_c"
        self.profile = self.drive / "users" / USER

    def _words(self, words):
        def as_seen(path):
            if path.is_relative_to(self.drive):
                return "\\".join(["C:", *path.relative_to(self.drive).parts])
            return windows_path(path)

        return ["wine", *(word if isinstance(word, str) else as_seen(word) for word in words)]

    def run(self, *words, status=0):
        done = subprocess.run(
            self._words(words),
            env=self.env,
            input="",
            capture_output=True,
            errors="replace",
            timeout=PATIENCE_SECONDS,
        )
        assert done.returncode == status, (words, done.returncode, done.stdout, done.stderr)
        return done.stdout

    def start(self, *words):
        # Under Wine, Python starts only if its streams are pipes or a terminal.
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self._started.append(subprocess.Popen(self._words(words), env=self.env, **pipes))
        return self._started[-1]

    def _xdotool(self, *words):
        done = subprocess.run(["xdotool", *words], env=self.env, capture_output=True, text=True)
        return done.stdout.split()

    def windows(self, title):
        return self._xdotool("search", "--onlyvisible", "--name", title)

    def window(self, title):
        return wait_for(lambda: self.windows(title), f"a window called {title}")[0]

    def press(self, title, *keys):
        self._xdotool("windowactivate", "--sync", self.window(title), "key", *keys)

    def close(self, title):
        self.press(title, "alt+F4")
        wait_for(lambda: not self.windows(title), f"{title} to close")

    def screenshot(self, name, after_seconds=3):
        time.sleep(after_seconds)
        picture = self.folder / f"{name}.png"
        subprocess.run(["import", "-window", "root", picture], env=self.env, check=True)

    def wait_until_idle(self):
        subprocess.run(["wineserver", "--wait"], env=self.env, timeout=PATIENCE_SECONDS)


@contextmanager
def new_computer(folder):
    with ExitStack() as running:

        def start(*words):
            process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
            running.callback(process.terminate)
            return process

        screen = start("Xvfb", "-displayfd", "1", "-noreset", "-screen", "0", "1366x768x24")
        os.environ.update(DISPLAY=f":{int(screen.stdout.readline())}", USER=USER)
        start("openbox")
        (folder / "home").mkdir()
        os.environ["HOME"] = str(folder / "home")  # Wine would link Documents to the real one
        env = wine_environment(folder / "wine")
        for name in ("RAMAN_REVIEW_HOME", "NUMBA_CACHE_DIR", "QT_QPA_PLATFORM"):
            env.pop(name, None)
        running.callback(subprocess.run, ["wineserver", "--kill"], env=env)
        yield Computer(folder, env)
