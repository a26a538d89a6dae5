"""What the pages know of each test sentence. The stages pack it, the pages embed it as it is, and page.js draws it.

Both files are gzipped JSON objects of columns, with an entry for each sentence or for each rule that is used.
"""

import gzip
import json
import unicodedata
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from mtpipe.core.workdir import System

MOST_SENTENCES = 10_000
FILES = {"evaluate": "sentences.json.gz", "decode": "derivations.json.gz"}
Columns = dict[str, Any]


def direction(texts: Iterable[str]) -> str:
    """That of most letters. A browser would go by the first, and Urdu often begins with a name in Latin letters."""
    kinds = Counter(map(unicodedata.bidirectional, "".join(texts)[:10_000]))
    return "rtl" if kinds["R"] + kinds["AL"] > kinds["L"] else "ltr"


def write_columns(path: Path, columns: Columns) -> None:
    text = json.dumps(columns, ensure_ascii=False, separators=(",", ":"))
    path.write_bytes(gzip.compress(text.encode(), compresslevel=4, mtime=0))


def embedded(system: System) -> list[str]:
    """Both files in base64, which no text can break out of. Nothing, if the test set has not been scored."""
    found = {name: system.find(stage) for stage, name in FILES.items()}
    paths = [artifact.path / name for name, artifact in found.items() if artifact and name in artifact.files]
    return [b64encode(path.read_bytes()).decode() for path in paths] if len(paths) == len(FILES) else []
