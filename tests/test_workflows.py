from pathlib import Path

import pytest

import mtpipe
from mtpipe.core.settings.loading import load_workflow

WORKFLOWS = sorted((Path(__file__).parents[1] / "workflows").glob("*.toml"))


@pytest.mark.parametrize("path", WORKFLOWS, ids=lambda path: path.stem)
def test_each_workflow_loads_and_its_systems_differ(path):
    systems = load_workflow(path).systems
    assert len({settings.model_dump_json() for settings in systems.values()}) == len(systems)


@pytest.mark.parametrize("path", WORKFLOWS, ids=lambda path: path.stem)
def test_each_workflow_finds_its_files(path, shared, tmp_path):
    planned = mtpipe.dry_run(path, tmp_path)
    assert {stage.state for stages in planned.values() for stage in stages.values()} == {"run"}


def test_a_model_of_chinese_words_reads_all_segmentations_unless_told_otherwise():
    systems = load_workflow(WORKFLOWS[0].with_name("text-zh-en.toml"), ["seeds=1"]).systems
    assert [name for name, settings in systems.items() if settings.decode.segmentations] == ["segmentations"]
