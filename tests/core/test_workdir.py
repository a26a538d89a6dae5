from mtpipe.core.workdir import WorkDir


def test_a_file_inside_is_stored_alike_however_the_folder_is_spelt(tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "link").symlink_to("work")
    spellings = [tmp_path / name for name in ("work", "link", "work/../work")]
    assert {WorkDir(one).relative(f"{other}/a.tsv#1") for one in spellings for other in spellings} == {"./a.tsv#1"}
    outside = {"source": "tr", "files": [f"{tmp_path}/work2/a"], "seeds": 1}
    assert WorkDir(spellings[0]).relative(outside) == outside
