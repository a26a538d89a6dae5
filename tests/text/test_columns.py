import gzip
import io
import json
import zipfile
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from mtpipe.core.columns import Column, column_of
from mtpipe.core.errors import InputError
from mtpipe.core.settings.data import Corpus
from mtpipe.text import markup, tables
from mtpipe.text.reading import MAX_LINE, read_lines, read_with_references

PAIRS = [('"ein" Hund', "a dog & <cat>"), ("", "nothing"), ("Tür", "door")]
TMX = """<?xml version="1.0" encoding="UTF-16"?><!DOCTYPE tmx SYSTEM "tmx14.dtd"><tmx><header/><body>
<tu><tuv xml:lang="EN-GB"><note>no</note><seg>a <bpt i="1">&lt;b></bpt><hi>dog</hi>
  &amp; &lt;cat></seg></tuv><tuv xml:lang="de"><seg>"ein" Hund</seg></tuv></tu>
<tu><tuv lang="en-US"><seg>zero</seg></tuv><tuv lang="en"><seg>nothing</seg></tuv></tu>
<tu><tuv xml:lang="de"><seg>T&#252;r</seg></tuv><tuv xml:lang="en"><seg>door</seg></tuv></tu></body></tmx>"""
SOURCE_SET = """<srcset setid="s"><DOC docid="b"><p><seg id=1> eins </seg></p><!-- <seg id=9>no</seg> --></DOC>
<DOC docid="a"><seg id="1">A&P < 3 &amp; &copy
mehr</seg></DOC></srcset>"""
SGML = """<refset>
<doc docid="a" sysid="r1"><seg id="1">two</seg></doc><doc docid="b" sysid="r1"><seg id="1">one</seg></doc>
<doc docid="b" sysid="r2"><seg id="1">1</seg></doc><doc docid="a" sysid="r2"><seg id="1"/></doc></refset>"""
XML = """<mteval><refset refid="r1"><doc docid="a"><seg id="1">two</seg></doc><doc docid="b"><seg id="1">one</seg></doc>
</refset><refset refid="r2">
<doc docid="a"><seg id="1"></seg></doc><doc docid="b"><seg id="1">1</seg></doc></refset></mteval>"""


def parquet_of(rows):
    pq.write_table(pa.Table.from_pylist(rows), buffer := io.BytesIO())
    return buffer.getvalue()


def zipped(data):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("inner", data)
    return buffer.getvalue()


NESTED = [{"id": 1, "translation": {"de": de or None, "en": en.replace(" ", "\n", 1)}} for de, en in PAIRS]
TSV = "".join(f"{de}\t{en}\r\n" for de, en in PAIRS)
FILES = {
    "c.tsv": (TSV, "1", "2"),
    "c.TSV.gz": (gzip.compress(f"\ufeffde\ten\n{TSV}".encode()), "de", "en"),
    "sheet.tsv": ('"""ein"" Hund"\ta dog & <cat>\n""\t"nothing"\n"Tür"\t"door"', "1", "2"),
    "capitals.tsv": (f"DE \tEN\n{TSV}", "de", "en"),
    "c.csv": ('de,en\r\n"""ein"" Hund","a dog\r\n& <cat>"\r\n,nothing\r\nTür,door\r\n', "de", "en"),
    "c#1.de-en": ("\n".join(map(" ||| ".join, PAIRS)), "bars:1", "bars:2"),
    "c.jsonl": ("\n".join(map(json.dumps, NESTED)), "translation.de", "translation.en"),
    "c.parquet": (parquet_of(NESTED), "translation.de", "translation.en"),
    "flat.parquet": (parquet_of([{"de": de, "en": en} for de, en in PAIRS]), "de", "en"),
    "c.tmx": (TMX.encode("utf-16"), "de", "en"),
    "c.tmx.zip": (zipped(TMX.encode("utf-16")), "de", "en"),
}


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(tmp_path / name)

    return write


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_the_same_pairs(write, name):
    content, *columns = FILES[name]
    assert list(zip(*(read_lines(f"{write(name, content)}#{column}") for column in columns), strict=True)) == PAIRS


def test_a_hash_sign_elsewhere_is_part_of_the_name():
    assert [column_of(path).file for path in ("a#1", "a.tsv#b/c", "a.tsv#1")] == ["a#1", "a.tsv#b/c", "a.tsv"]


def test_a_table_is_not_taken_for_sentences():
    with pytest.raises(ValidationError, match="column to read"):
        Corpus(source="c.tsv", target="c.tsv")


@pytest.mark.parametrize("references", [SGML, XML], ids=["sgml", "xml"])
def test_nist_references_follow_the_ids_of_the_source(write, references):
    source, path = write("src.sgm", SOURCE_SET), write("ref.xml", references)
    texts = [list(lines) for _, lines in read_with_references(source, [path], "utf-8")]
    assert texts == [["eins", "A&P < 3 & &copy mehr"], ["one", "two"], ["1", ""]]
    assert list(read_lines(f"{path}#r1")) == ["two", "one"]
    with pytest.raises(InputError, match="segment '1' of document 'b'"):
        read_with_references(source, [write("ref.xml", references.replace('"b"', '"c"'))], "utf-8")


LAUGHS = '<!DOCTYPE t [<!ENTITY a "ha"><!ENTITY b "&a;&a;">]><tmx><tu><tuv lang="en"><seg>&b;</seg></tuv></tu></tmx>'
REFUSED = {
    "wide.tsv#1": ("a\tb\nc\td\te\n", "line 2: 3 columns"),
    "mac.tsv#1": ("a\tb\rc\td\r", "not with CR alone"),
    "narrow.tsv#2": ("a;b\n", "line 1: there is no column '2'.* with tabs"),
    "broken.tsv#1": ('a\tb\n"c\nd"\te\n', "line 2: a field in quotes seems to go on"),
    "open.csv#1": ('a,b\n"c,d\ne,f\n', "line 2: this is not CSV"),
    "key.jsonl#fr": ('{"de": "a", "x": {"en": "b"}}', "one of: de, x.en"),
    "broken.jsonl#de": ('{"de": "a"}\n{"de": ', "line 2: this is not valid JSON"),
    "deep.jsonl#de": ("[" * 100_000, "line 1: this is not valid JSON"),
    "half.jsonl#de": ('{"de": "\\ud800"}', "line 1"),
    "number.jsonl#de": ('{"de": 1}', "not a string"),
    "number.parquet#id": (FILES["c.parquet"][0], "one of: translation.de, translation.en"),
    "cut.parquet#de": (FILES["flat.parquet"][0][:-9], "damaged"),
    "long.parquet#de": (parquet_of([{"de": "a" * (MAX_LINE + 1)}]), "line 1: longer than"),
    "bare.tmx": (FILES["c.tmx"][0], "names no column.*en-gb, de"),
    "other.tmx#fr": (FILES["c.tmx"][0], "no column 'fr'"),
    "cut.tmx.gz#de": (gzip.compress(FILES["c.tmx"][0])[:-20], "cut short"),
    "laughs.tmx#en": (LAUGHS, "entity of its own"),
    "outside.tmx#en": ('<!DOCTYPE t [<!ENTITY a SYSTEM "other.txt">]><tmx>&a;</tmx>', "entity of its own"),
    "endless.tmx#en": ("<tmx><tu>" + "a" * 2 * markup.MAX_UNIT, "no <tu> ends"),
    "several.sgm": (SGML, "one of: r1, r2"),
    "open.sgm": ('<doc>\n<seg id="1">a\n<seg id="2">b</seg>', "line 2: this segment has no </seg>"),
    "twice.sgm": ('<seg id="1">a</seg>\n<seg id="1">b</seg>', "line 2: this segment has the id"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_faults_are_refused_with_their_place(write, name):
    (file, mark, column), (content, message) = name.partition("#"), REFUSED[name]
    with pytest.raises(InputError, match=message):
        list(read_lines(write(file, content) + mark + column))


def test_a_nist_file_expands_no_entity_of_its_own(write):
    assert list(read_lines(write("laughs.xml", LAUGHS))) == ["&b;"]


@given(st.lists(st.tuples(st.integers(0, 600), st.integers(0, 9), st.text('<>/"&{}[]:\t|a=', max_size=3)), max_size=3))
def test_damaged_files_give_text_or_a_clear_error(edits):
    readers = [
        (TMX.replace("UTF-16", "UTF-8"), lambda text: markup.tmx(io.BytesIO(text.encode()), Column("f", "tmx", "en"))),
        (SGML, lambda text: markup.nist(text.split("\n"), Column("f", "nist", ""))),
        (FILES["c.jsonl"][0], lambda text: tables.json_lines(text.split("\n"), Column("f", "jsonl", "translation.en"))),
        (FILES["c.csv"][0], lambda text: tables.separated(text.split("\n"), Column("f", "csv", "en"))),
        (TSV, lambda text: tables.separated(text.split("\n"), Column("f", "tsv", "2"))),
    ]
    for text, read in readers:
        damaged = text
        for at, length, new in edits:
            damaged = damaged[: at % len(text)] + new + damaged[at % len(text) + length :]
        with suppress(InputError):
            assert all(isinstance(line, str) for line in read(damaged))
