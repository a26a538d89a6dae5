import bz2
import gzip
import io
import lzma
import os

import fsspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtpipe.core.errors import InputError
from mtpipe.text.parallel import read_parallel
from mtpipe.text.reading import MAX_LINE, read_lines, stream_lines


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


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_archives_are_unpacked_and_cut_ones_refused(tmp_path, suffix, module):
    path = tmp_path / f"it's [a] $file *.{suffix}"
    data = module.compress("\n".join(map(str, range(5000))).encode())
    path.write_bytes(data)
    assert list(read_lines(path)) == [str(number) for number in range(5000)]
    for damaged in (data[: len(data) // 2], b"not an archive at all"):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=r"damaged or cut short after [\d,]+ lines"):
            list(read_lines(path))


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
