"""Asking about a run, and clearing up after one, touch nothing of the user's."""

import errno
from unittest.mock import Mock

from mtpipe.cli.main import execute
from mtpipe.core.workdir import WorkDir
from mtpipe.workflow import journal
from mtpipe.workflow.grid.records import RunFolder, clear_leftovers


def test_only_the_folders_of_runs_are_cleared(tmp_path):
    (tmp_path / "cluster" / "mtpipe-notes").mkdir(parents=True)
    (tmp_path / "cluster" / "mtpipe-gpu.toml").touch()
    RunFolder.new(tmp_path / "cluster").path.mkdir()
    clear_leftovers(tmp_path)
    assert sorted(path.name for path in (tmp_path / "cluster").iterdir()) == ["mtpipe-gpu.toml", "mtpipe-notes"]


def test_a_misspelt_work_directory_is_not_made(tmp_path):
    assert execute(["cancel", str(tmp_path / "typo")]) == 2 and not (tmp_path / "typo").exists()


def test_whether_a_run_is_going_on(tmp_path, monkeypatch):
    workdir = WorkDir(tmp_path)
    with journal.locked(workdir):
        assert journal.is_running(workdir)
    assert not journal.is_running(workdir)
    (tmp_path / ".lock").touch()
    monkeypatch.setattr(journal, "FileLock", Mock(side_effect=OSError(errno.EROFS, "Read-only file system")))
    assert not journal.is_running(workdir)
