"""The demo, the README and the tutorial work outside the checkout.

Each install gets a new environment, which borrows this one's dependencies.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.test_docs import FIRST_PAGES, run_page

ROOT = Path(__file__).parents[1]
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | {"PIP_NO_INDEX": "1"}
WHERE = "import mtpipe; print(mtpipe.__file__)"


def run(*command, **options):
    done = subprocess.run(command, env=ENVIRONMENT, capture_output=True, encoding="utf-8", **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def environment_in(home):
    """Gives the folder of its programs."""
    venv.create(home, symlinks=True)
    (packages,) = home.glob("lib/*/site-packages")
    # Python does not follow the .pth files of a folder that it finds this way, so the checkout stays out of sight.
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    (home / "bin/pip").write_text(f'#!/bin/sh\nexec "{home}/bin/python" -m pip "$@" --no-build-isolation\n')
    (home / "bin/pip").chmod(0o755)
    return home / "bin"


def check_demo(binaries, scores, folder):
    assert float(scores.partition("test: BLEU")[2].split()[0]) > 60
    assert "samt" in (folder / "mtpipe-demo" / "report.html").read_text(encoding="utf-8")
    for page in FIRST_PAGES:
        run_page(page, folder, binaries, ENVIRONMENT)


def test_make_demo_works_in_a_fresh_clone(tmp_path):
    """This has the last commit, so it also finds a file that was never added."""
    if not (ROOT / ".git").exists() or not shutil.which("make"):
        pytest.skip("needs a git checkout and make")
    run("git", "clone", "--quiet", ROOT, clone := tmp_path / "clone")
    binaries = environment_in(clone / ".venv")
    scores = run("make", "demo", cwd=clone)
    assert run(binaries / "python", "-c", WHERE, cwd=tmp_path).startswith(str(clone))
    assert run("git", "status", "--short", cwd=clone) == ""
    assert ".venv/bin/pytest" in run("make", "--dry-run", "test", cwd=clone)
    check_demo(binaries, scores, clone)


def test_the_demo_works_from_a_wheel(tmp_path):
    binaries = environment_in(home := tmp_path / "environment")
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT)
    run(binaries / "pip", "install", "--no-deps", "--ignore-installed", *tmp_path.glob("*.whl"))
    assert run(binaries / "python", "-c", WHERE, cwd=tmp_path).startswith(str(home))
    check_demo(binaries, run(binaries / "mtpipe", "demo", "--workers", "2", cwd=tmp_path), tmp_path)
    plan = run(binaries / "mtpipe", "submit", "mtpipe-demo", "--cluster=slurm", "--dry-run", cwd=tmp_path)
    assert "#SBATCH" in plan and f"--cluster={home}" in plan
