import numpy as np
import pytest

from mtpipe.core import jit
from mtpipe.core.errors import InputError
from mtpipe.core.settings.base import resolve
from mtpipe.core.workdir import RECORD, System
from mtpipe.syntax.parser import Parser


@pytest.mark.parametrize("text", ["{}", "[1]", "null", '{"format": "v2"}'])
def test_the_record_of_another_program_is_no_work_directory(tmp_path, text):
    (tmp_path / RECORD).write_text(text)
    with pytest.raises(InputError, match=r"run\.json is damaged, or mtpipe did not write it"):
        System.open(tmp_path)


def test_a_kernel_cache_that_cannot_be_written_names_the_remedy(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(jit, "_cache_folder", lambda path: tmp_path / "file" / "kernels")
    with pytest.raises(InputError, match="Set MTPIPE_CACHE"):
        jit.bare_kernel(lambda values: len(values))(np.zeros(1))


def test_a_tilde_that_names_no_user_is_part_of_a_name():
    assert resolve("~dev.fr", "/data") == "/data/~dev.fr"


def test_a_model_at_a_url_of_no_known_kind_is_refused():
    with pytest.raises(InputError, match="Cannot read the parser model"):
        Parser.load("nonesuch://parser.npz")
