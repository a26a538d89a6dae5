"""The docs are current, and their examples work.

A fenced block is run if its language is followed by the word `run`:
- ```sh run            goes to bash, which stops at the first failure;
- ```python run        all those of a page make one script, which runs after the page's other blocks;
- ```toml run NAME     is saved as the file NAME, whatever its language.
Each page starts in a folder where `mtpipe demo` has just run, and that holds nothing else.
"""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import mtpipe

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w+) run(?: (\S+))?\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def demo(tmp_path_factory, client):
    folder = tmp_path_factory.mktemp("docs") / "home"
    report = mtpipe.demo(folder / "mtpipe-demo", cluster=client)
    assert report["scores"]["test"]["bleu"] > 45 and max(report["tune"]["dev_bleu"]) > report["tune"]["dev_bleu"][0]
    folder.rename(folder.with_name("original"))
    return folder


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, demo):
    shutil.rmtree(demo, ignore_errors=True)
    shutil.copytree(demo.with_name("original"), demo, symlinks=True)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    def run(*command):
        done = subprocess.run(command, cwd=demo, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
        assert done.returncode == 0, f"{command[-1]}\n{done.stderr.decode()}"

    script = ""
    for language, name, text in blocks(page):
        if name:
            (demo / name).write_text(text, encoding="utf-8")
        elif language == "python":
            script += text
        else:
            run("bash", "-euo", "pipefail", "-c", text)
    run(sys.executable, "-c", script)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    assert [link for link in re.findall(r"\]\(([^)#:]+)[)#]", prose) if not (page.parent / link).exists()] == []


def test_the_settings_page_is_current():
    generator = runpy.run_path(str(ROOT / "docs" / "make_settings.py"))
    assert generator["PAGE"].read_text(encoding="utf-8") == generator["page"](), "run: make docs"
