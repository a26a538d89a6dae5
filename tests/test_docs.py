"""The docs are current, and their examples work.

A fenced block is run if its language is followed by the word `run`:
- ```sh run            goes to bash, which stops at the first failure;
- ```python run        all those of a page make one script, which runs after the page's other blocks;
- ```toml run NAME     is saved as the file NAME, whatever its language.
Each line of a ```text prints block must be among those that the `sh` block before it wrote.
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
FIRST_PAGES = [PAGES[0], ROOT / "docs" / "tutorial.md"]  # test_install.py runs these, in a fresh clone and from a wheel
BLOCK = re.compile(r"^```(\w+) (?:run|prints)(?: (\S+))?\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def run_page(page, folder, binaries, environment):
    environment = {**environment, "PATH": f"{binaries}{os.pathsep}{environment['PATH']}"}

    def run(*command):
        done = subprocess.run(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
        assert done.returncode == 0, f"{command[-1]}\n{done.stderr.decode()}"
        return done.stdout.decode().splitlines()

    script, printed = "", []
    for language, name, text in blocks(page):
        if name:
            (folder / name).write_text(text, encoding="utf-8")
        elif language == "python":
            script += text
        elif language == "text":
            assert [line for line in text.splitlines() if line not in printed] == [], printed
        else:
            printed = run("bash", "-euo", "pipefail", "-c", text)
    run(binaries / "python", "-c", script)


@pytest.fixture(scope="module")
def demo(tmp_path_factory, client):
    folder = tmp_path_factory.mktemp("docs") / "home"
    report = mtpipe.demo(folder / "mtpipe-demo", cluster=client)
    assert report["scores"]["test"]["bleu"] > 45 and max(report["tune"]["dev_bleu"]) > report["tune"]["dev_bleu"][0]
    folder.rename(folder.with_name("original"))
    return folder


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page) and page not in FIRST_PAGES], ids=lambda page: page.name
)
def test_the_examples_run(page, demo):
    shutil.rmtree(demo, ignore_errors=True)
    shutil.copytree(demo.with_name("original"), demo, symlinks=True)
    run_page(page, demo, Path(sys.executable).parent, os.environ)


def test_the_demo_keeps_a_request_positive_or_negative(demo):
    places = {"istasyona": "the station", "müzeye": "the museum", "otele": "the hotel", "Berlin'e": "Berlin"}
    translator = mtpipe.Translator.load(demo.with_name("original") / "mtpipe-demo")
    for place, english in places.items():
        for verb, words in {"gel": "come", "gelme": "don't come", "git": "go", "gitme": "don't go"}.items():
            found = translator.translate(f"Lütfen {place} {verb}.").replace("do not", "don't")
            assert found == f"Please {words} to {english}."


def test_the_readme_lists_every_page():
    table = PAGES[0].read_text(encoding="utf-8").partition("## Manual")[2]
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in table] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for name, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings], (name, anchor)


def test_the_settings_page_is_current():
    generator = runpy.run_path(str(ROOT / "docs" / "make_settings.py"))
    assert generator["PAGE"].read_text(encoding="utf-8") == generator["page"](), "run: make docs"
