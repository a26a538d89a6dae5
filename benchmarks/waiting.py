"""What a user waits for besides the work: quick commands, and compiling."""

import tempfile
from pathlib import Path

from benchmarks.corpus import Corpus
from benchmarks.measuring import MTPIPE, print_row, timed
from mtpipe.core.files import made


def quick_commands(corpus: Corpus) -> None:
    """The median of five."""
    corpus.run("prepare")
    for command in (["--help"], ["status", corpus.workdir]):
        print_row(f"mtpipe {command[0]}, wall", sorted(timed(*MTPIPE, *command).wall_s for _ in range(5))[2], {})


def compiling(scratch: Path) -> None:
    """The demo with an empty kernel cache, less the same with the cache that this fills."""
    with tempfile.TemporaryDirectory(dir=made(scratch / "cold").parent) as folder:
        cache = {"MTPIPE_CACHE": f"{folder}/kernels"}
        cold, warm = (timed(*MTPIPE, "demo", f"{folder}/{name}", env=cache).wall_s for name in ("cold", "warm"))
    print_row("compiling, wall", cold - warm, {}, f"the demo takes {cold:.1f} s, then {warm:.1f} s")
