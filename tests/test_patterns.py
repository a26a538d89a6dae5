import re
from pathlib import Path

import mtpipe

POSSESSIVE_GROUP = re.compile(r"\)(?:[*+?]|\{[\d,]+\})\+")


def test_possessive_groups_go_to_the_regex_package():
    """Before Python 3.11.5, `re` matches them wrongly, and Debian 12 has 3.11.2."""
    sources = {path: path.read_text(encoding="utf-8") for path in Path(mtpipe.__file__).parent.rglob("*.py")}
    users = {path: text for path, text in sources.items() if POSSESSIVE_GROUP.search(text)}
    assert users and [path.name for path, text in users.items() if re.search(r"\bre\.compile", text)] == []
