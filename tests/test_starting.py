"""How Windows starts the program: with a study and no command, no console, and no wildcards."""

import subprocess
import sys
from pathlib import Path

import pytest

import main
from core.wildcards import expanded


def test_a_study_with_no_command_opens_in_the_window(cli, trained_path, monkeypatch):
    opened = []
    monkeypatch.setattr(main, "start_window", opened.append)
    cli(trained_path)
    assert opened == [trained_path]
    assert "does not exist" in cli("missing.study", status=1)
    assert "No such command" in cli("sumary", status=2)


def test_with_no_console_an_error_is_shown_in_a_box(qapp, monkeypatch):
    shown = []
    monkeypatch.setattr("gui.app.tell", lambda _parent, text, warning: shown.append(text))
    monkeypatch.setattr(sys, "argv", ["Raman Review.exe", "missing.study"])
    monkeypatch.setattr(sys, "stdout", None)
    monkeypatch.setattr(sys, "stderr", None)
    monkeypatch.setattr(main, "tune_process", lambda: None)  # it would outlast the test
    with pytest.raises(SystemExit, match="1"):
        main.main()
    assert shown == ["missing.study does not exist. Check the name and the folder."]


def test_stars_are_expanded_and_brackets_are_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("scan1.txt", "scan[1].txt", "scan[1].csv"):
        (tmp_path / name).touch()
    assert expanded(["inspect", "scan[1].txt"]) == ["inspect", "scan[1].txt"]
    assert expanded(["*.txt"]) == ["scan1.txt", "scan[1].txt"]
    assert expanded(["scan[1].*", "*.spc"]) == ["scan[1].csv", "scan[1].txt", "*.spc"]


def test_numpy_is_not_loaded_before_its_threads_are_set():
    script = "import sys, main; sys.exit('numpy' in sys.modules)"
    assert (
        subprocess.run([sys.executable, "-c", script], cwd=Path(main.__file__).parent).returncode
        == 0
    )
