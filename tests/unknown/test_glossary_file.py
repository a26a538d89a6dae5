import unicodedata

from mtpipe.unknown.glossary import read_glossary


def test_a_spreadsheets_glossary_reads_as_a_plain_one(tmp_path):
    text = '# terms\r\n"thé"\t"green ""tea"""\r\n\t\r\n café \tCafé\t\r\n'
    (tmp_path / "terms.tsv").write_bytes(unicodedata.normalize("NFD", text).encode("utf-8-sig"))
    assert read_glossary(tmp_path / "terms.tsv") == [("thé", 'green "tea"'), ("café", "Café")]
