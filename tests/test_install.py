"""The demo works outside the checkout. Each install gets a new environment, which borrows this one's dependencies."""

import os
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def run(*command, **options):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8", **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(folder):
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """This installs the last commit, so it also finds a file that was never added."""
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_demo_works_once_installed(source, tmp_path):
    home, binaries = tmp_path / "environment", tmp_path / "environment" / "bin"
    venv.create(home, symlinks=True)
    (packages,) = home.glob("lib/*/site-packages")
    # Python does not follow the .pth files of a folder that it finds this way, so the checkout stays out of sight.
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    offline = ("--no-index", "--no-deps", "--no-build-isolation", "--ignore-installed")
    run(binaries / "python", "-m", "pip", "install", *offline, source(tmp_path), cwd=tmp_path)
    assert run(binaries / "python", "-c", "import mtpipe; print(mtpipe.__file__)", cwd=tmp_path).startswith(str(home))

    scores = run(binaries / "mtpipe", "demo", "--set", "tune.rounds=2", "--workers", "2", cwd=tmp_path)
    assert float(scores.split()[2]) > 40
    assert "Grammar: samt" in (tmp_path / "mtpipe-demo" / "report.html").read_text(encoding="utf-8")
    translation = run(binaries / "mtpipe", "translate", "mtpipe-demo", input="Lütfen istasyona gel.\n", cwd=tmp_path)
    assert "station" in translation
    plan = run(binaries / "mtpipe", "submit", "mtpipe-demo/workflow.toml", "--cluster=slurm", "--dry-run", cwd=tmp_path)
    assert "#SBATCH" in plan and f"--cluster={packages}" in plan
