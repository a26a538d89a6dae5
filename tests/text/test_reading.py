import bz2
import gzip
import io
import lzma
import os
import zipfile
from compression import zstd

import fsspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtpipe.core.errors import InputError
from mtpipe.text import parallel
from mtpipe.text.parallel import read_parallel
from mtpipe.text.reading import MAX_LINE, read_lines, read_sentences, stream_lines


class Trickle(io.BytesIO):
    """Gives a few bytes at a time, as a pipe may."""

    def __init__(self, data, step):
        super().__init__(data)
        self.step = step

    def read1(self, size=-1):
        return super().read1(self.step)


@given(
    st.lists(st.text("aé字 \r\x0b\x0c\x85\u2028").map(lambda line: line.rstrip("\r"))),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "gb18030"]),
    st.integers(1, 9),
)
def test_only_lf_ends_a_line_wherever_reads_stop(lines, end, encoding, step):
    data = "".join(line + end for line in lines).encode(encoding)
    assert list(stream_lines(Trickle(data, step), "x", encoding.removesuffix("-sig"))) == lines


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma), ("zst", zstd)])
def test_archives_are_unpacked_and_cut_ones_refused(tmp_path, suffix, module):
    path = tmp_path / f"it's [a] $file *.{suffix}"
    data = module.compress("\n".join(map(str, range(5000))).encode())
    path.write_bytes(data)
    assert list(read_lines(path)) == [str(number) for number in range(5000)]
    for damaged in (data[: len(data) // 2], b"not an archive at all"):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=r"damaged or cut short after [\d,]+ lines"):
            list(read_lines(path))


@pytest.mark.parametrize("data", [b"one\rtwo\r", b"one\rtwo\rthree", b"one\r" * MAX_LINE], ids=len)
def test_a_file_with_only_cr_is_not_one_sentence(data):
    with pytest.raises(InputError, match="not with CR alone"):
        list(stream_lines(io.BytesIO(data), "in"))


@pytest.mark.parametrize("step", [1, 100])
def test_joined_files_lose_all_their_byte_order_marks(step):
    assert list(stream_lines(Trickle("a\r\n".encode("utf-8-sig") * 2, step), "in")) == ["a", "a"]


def test_a_zip_file_must_leave_no_doubt_which_member_is_meant(tmp_path):
    def read(name, *members):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            for member in members:
                archive.writestr(member, member)
        return list(read_lines(tmp_path / name))

    assert read("a.zip", "a/", "__MACOSX/a/._b", "a/b") == ["a/b"]
    assert read("a.en.zip", "README", "c.de", "c.en") == ["c.en"]
    with pytest.raises(InputError, match=r"'README', 'c\.de', 'c\.en', and one file is needed"):
        read("de-en.txt.zip", "README", "c.de", "c.en")


@pytest.mark.parametrize("name", ["a::b", "~nobody-at-all", "data:,x"])
def test_a_local_name_is_only_a_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_text("text")
    assert list(read_lines(name)) == ["text"]


def test_a_pipe_may_be_given_by_name():
    reader, writer = os.pipe()
    with os.fdopen(reader), os.fdopen(writer, "w") as sink:
        sink.write("a\n")
        sink.flush()
        assert next(read_lines(f"/dev/fd/{reader}")) == "a"


@pytest.mark.parametrize(("name", "row"), [("c.tsv", "a\tb"), ("c.csv", "a,b"), ("c.jsonl", '{"a": "b"}')])
def test_whole_rows_do_not_pass_for_sentences(tmp_path, name, row):
    (tmp_path / name).write_text(row)
    with pytest.raises(InputError, match="names no column"):
        list(read_sentences(tmp_path / name))


def test_long_lines_make_short_batches(monkeypatch):
    monkeypatch.setattr(parallel, "_BATCH_CHARACTERS", 1000)
    lines = [f"{number:50}" for number in range(100)]
    batches = list(read_parallel("xy", [iter(lines), iter(lines)]))
    assert len(batches) > 5 and [line for batch in batches for line in batch[1]] == lines


def test_urls_and_missing_files(tmp_path):
    with fsspec.open("memory://reading/text.gz", "wb") as file:
        file.write(gzip.compress(b"one\n\ntwo"))
    assert list(read_lines("memory://reading/text.gz")) == ["one", "", "two"]
    with pytest.raises(InputError, match="absent does not exist"):
        list(read_lines(tmp_path / "absent"))
    with pytest.raises(InputError, match="cannot be opened"):
        list(read_lines(tmp_path))


@pytest.mark.parametrize("step", [1, 2, 100])
def test_lines_before_a_bad_byte_come_out(step):
    lines = stream_lines(Trickle("é\né\n".encode() + "é!\n".encode("latin-1"), step), "in")
    assert [next(lines), next(lines)] == ["é", "é"]
    with pytest.raises(InputError, match=r"in, line 3: .*data\.encoding"):
        next(lines)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf16_is_refused_with_or_without_its_mark(encoding):
    with pytest.raises(InputError, match=r"line 1: .*data\.encoding"):
        list(stream_lines(io.BytesIO("the cat\n".encode(encoding)), "in"))


def test_a_pipe_gives_each_line_when_it_arrives():
    reader, writer = os.pipe()
    with os.fdopen(reader, "rb") as source, os.fdopen(writer, "wb", buffering=0) as sink:
        lines = stream_lines(source, "stdin")
        for word in ("a", "", "b"):
            sink.write(f"{word}\n".encode())
            assert next(lines) == word


def test_a_huge_line_is_refused_without_reading_it_all():
    stream = io.BytesIO(b"fine\n" + b"a" * 10 * MAX_LINE)
    with pytest.raises(InputError, match="line 2: longer than"):
        list(stream_lines(stream, "in"))
    assert stream.tell() < 2 * MAX_LINE


@given(st.lists(st.lists(st.sampled_from(["a", "b", "", " "]), max_size=9), min_size=1, max_size=3), st.integers(1, 4))
def test_parallel_files_agree_with_a_plain_reading(files, batch):
    rows = max((row + 1 for file in files for row, line in enumerate(file) if line.strip()), default=0)
    batches = read_parallel(["x", "y", "z"], [iter(file) for file in files], batch)
    if min(map(len, files)) < rows:
        with pytest.raises(InputError, match=rf"\b{rows}\b"):
            list(batches)
    else:
        found = [row for columns in batches for row in zip(*columns, strict=True)]
        assert found == list(zip(*files, strict=False))[:rows]
