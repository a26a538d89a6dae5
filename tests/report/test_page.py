import copy
import re

from mtpipe.report.graph import lay_out
from mtpipe.report.page import render_page
from mtpipe.stages.graph import NAMES
from tests.projects import report_of


def test_a_run_leaves_a_page_with_its_figures_that_needs_no_network(project):
    report, page = report_of(project / "work"), (project / "work" / "report.html").read_text(encoding="utf-8")
    figures = [f"{report['scores']['test']['bleu']:.2f}", f"{report['grammar']['rules']:,}"]
    figures += [f"{score:.2f}" for score in report["tune"]["dev_bleu"]]
    assert all(f">{text}" in page for text in (*NAMES, *figures, *report["tune"]["weights"]))
    assert not re.search(r"<link|\ssrc=|\shref=|url\(|@import", page)


def test_the_users_text_stays_text(project):
    report = report_of(project / "work")
    report["data"] |= {"dropped": {"empty": 1234}, "examples": {"empty": ["<img src=x>.en:5"]}}
    report["unfinished"] = {"lm": {"state": "failed", "error": "<img>"}}
    page = render_page("<img>", {"<img>": [report], "other": [report]}, {})
    assert "<img" not in page and "&lt;img src=x&gt;.en</bdi>, line 5, …" in page and "1,234" in page


def test_every_kind_of_fault_in_the_data_is_shown(project):
    report = report_of(project / "work")
    counts = [key for key, count in report["data"].items() if isinstance(count, int)]
    report["data"] |= {key: 777_000 + number for number, key in enumerate(counts)}
    page = render_page("faults", {"main": [report]}, {})
    assert [key for key in counts if f"{report['data'][key]:,}" not in page] == []


def test_seeds_are_one_row(project):
    runs = [copy.deepcopy(report_of(project / "work")) for _ in range(3)]
    for run, bleu in zip(runs, (10, 11, 12), strict=True):
        run["scores"]["test"]["bleu"] = bleu
    assert "11.00 ± 1.00" in render_page("seeds", {"main": runs}, {})


def test_the_graph_has_only_direct_edges_and_no_overlap(project):
    boxes = lay_out(report_of(project / "work")["graph"])
    assert list(boxes) == list(NAMES) and len({box[:2] for box in boxes.values()}) == len(NAMES)
    assert [boxes[stage].parents for stage in ("extract", "tune", "decode")] == [
        ["align", "parse"],
        ["lm", "pack"],
        ["tune"],
    ]
