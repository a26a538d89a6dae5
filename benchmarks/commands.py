"""Every command as a user calls it, and the API behind it, on a small and a large input.

python -m benchmarks.commands DATA [--scratch FOLDER] [--sizes small large] [--only REGEX] [--ways commands api]

DATA has the corpora of data_manifests/. Commands use what earlier ones leave, so `--only` needs a whole run first.
The calls of the API come last, in this process, so only the first to use a kernel pays for loading it.
"""

import argparse
import re
import shlex
import shutil
from collections import deque
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

import mtpipe
from benchmarks.command_inputs import write_inputs
from benchmarks.measuring import MTPIPE, cpu_seconds, watched
from mtpipe import automata

SIZES = {"small": 25, "large": 1}  # one line in so many
WAYS = ("commands", "api")
OUT = "out"  # what a case writes there is deleted after it
ENGLISH, SPANISH, CHINESE = (
    "She asked me where the station was.",
    "yo creo que es una buena idea",
    "我不知道他明天会不会来。",
)


class Case(NamedTuple):
    command: str
    call: Callable[[], object] | None = None  # none where workers do the work, or another case has the call
    given: str = ""  # on standard input
    makes: str = OUT  # deleted first


def _lines(name: str) -> list[str]:
    return Path(name).read_text().splitlines()


def _train(language: str, source: str, target: str) -> Case:
    train, dev, test = (f"{language}-{part}.{source} {language}-{part}.{target}" for part in ("train", "dev", "test"))
    options = f"--source-lang {source} --target-lang {target} --workdir {language} --dev {dev} --test {test}"
    return Case(f"train {train} {options}", makes=language)


def _export(system: str, what: str, output: str = OUT, **options: str) -> Case:
    command = f"export {system} {what} --output {output}" + "".join(f" --{key} {options[key]}" for key in options)
    return Case(command, lambda: mtpipe.export(system, what, OUT, **options), makes=output)  # type: ignore[arg-type]


def _automata(command: str, files: str, work: Callable[..., object], options: str = "") -> Case:
    return Case(f"automata {command} {files} {options}".strip(), lambda: work(*map(automata.read, files.split())))


CASES = [
    Case("demo out"),
    _train("ja", "en", "ja"),
    _train("zh", "zh", "en"),
    Case("run es.toml --workdir es", makes="es"),
    Case("run zh", lambda: mtpipe.run("zh/workflow.toml", "zh")),
    Case("run zh --dry-run", lambda: mtpipe.dry_run("zh/workflow.toml", "zh")),
    Case("submit zh"),
    Case("logs zh --follow"),
    Case("cancel zh", lambda: mtpipe.cancel("zh")),
    Case("status zh", lambda: mtpipe.status("zh")),
    Case("clean zh", lambda: mtpipe.clean("zh")),
    Case("cluster show slurm"),
    Case("cluster check local"),
    Case("data list", mtpipe.list_corpora),
    Case("completion bash"),
    Case("translate zh", lambda: mtpipe.Translator.load("zh").translate(CHINESE), CHINESE),
    Case("translate ja input.en", lambda: mtpipe.Translator.load("ja").translate(_lines("input.en"))),
    Case("translate ja input.en --workers 2"),
    Case("translate ja input.en --cluster local --workers 2"),
    Case("translate ja input.en --glossary glossary.tsv"),
    Case("translate zh zh-test.zh"),
    Case("translate zh zh-test.zh --nbest 100"),
    Case("translate zh zh-test.zh --format tree"),
    Case(
        "translate zh zh-test.zh --nbest 100 --format json",
        lambda: mtpipe.Translator.load("zh").nbest(_lines("zh-test.zh"), 100),
    ),
    Case("translate es:ghkm es-test.es"),
    Case("translate es:ghkm es-test.es --nbest 100 --format json"),
    Case("translate es:phrase test.plf"),
    _export("zh", "model", "model"),
    Case("translate model", given=CHINESE),
    _export("zh", "model", filter="zh-test.zh"),
    *(_export("ja", "model", format=toolkit) for toolkit in ("cdec", "moses", "joshua")),
    _export("zh", "model", format="moses", filter="zh-test.zh"),
    _export("es:ghkm", "grammar"),
    _export("es:phrase", "grammar"),
    _export("es:phrase", "reordering"),
    *(_export("zh", what) for what in ("lm", "weights")),
    _export("zh", "lm", format="moses"),
    _export("zh", "trees", "trees"),
    _export("zh", "alignments", "links"),
    Case("rules zh --source 知道", lambda: mtpipe.find_rules("zh", source="知道")),
    Case("rules zh --target 'the station'", lambda: mtpipe.find_rules("zh", target="the station")),
    Case("rules zh --source 知道 --contains"),
    Case("rules zh --label NP"),
    Case("rules es:ghkm --fragment 'NP(x0:DT x1:WDT)' --contains"),
    Case("rules es:ghkm --target the --contains --limit 0"),
    Case("tag es:ghkm es-test.es", lambda: mtpipe.SourceTagger.load("es:ghkm").tag(_lines("es-test.es"))),
    Case(f"explain zh {CHINESE}", lambda: mtpipe.explain("zh", CHINESE)),
    Case(f"explain es:ghkm '{SPANISH}'", lambda: mtpipe.explain("es:ghkm", SPANISH)),
    Case("explain pair zh --line 100"),
    Case("explain pair es:ghkm"),
    Case("parse wiki.en", lambda: deque(mtpipe.Parser.load().parse_lines(_lines("wiki.en"), "en"), 0)),
    Case("train-parser treebank -o out --epochs 1"),
    Case("train-tagger entities.gz -o out --epochs 1"),
    Case("score garbled.en wiki.en", lambda: mtpipe.score_files("garbled.en", "wiki.en")),
    Case("score alignments links links", lambda: mtpipe.score_alignments("links", "links")),
    Case("score rules gold.ja gold.en --gold-links gold.gold --links diagonal.links"),
    Case("compare es", lambda: mtpipe.compare("es")),
    Case("combine es --output out", lambda: mtpipe.combine("es", output=OUT)),
    _automata("best", "g.rtg", lambda grammar: automata.best(grammar, 100_000), "-k 100000"),
    _automata("sample", "g.rtg", lambda grammar: automata.sample(grammar, 10_000, seed=1), "-n 10000 --seed 1"),
    _automata("info", "g.rtg", automata.info),
    _automata("prune", "g.rtg", lambda grammar: automata.prune(grammar, 10), "--margin 10"),
    _automata("normalize", "t.xr", automata.normalize),
    _automata("determinize", "g.rtg", automata.determinize),
    _automata("intersect", "g.rtg g.rtg", automata.intersect),
    _automata("apply", "tree u.xrs", automata.apply),
    _automata("apply", "g.rtg t.xr u.xrs", automata.apply),
    _automata("apply", "string u.xrs", lambda *given: automata.apply(*given, backward=True), "--backward"),
    _automata("apply", "tree t.xr", lambda *given: automata.apply(*given, backward=True), "--backward"),
    _automata("compose", "t.xr u.xrs", automata.compose),
    _automata("train", "u.xrs", lambda transducer: automata.train(transducer, "pairs"), "pairs"),
    Case("automata train u.xrs pairs --workers 2"),
    _automata("draw", "tree", automata.draw),
    Case("automata export es:ghkm", lambda: mtpipe.grammar_transducer("es:ghkm")),
    Case(f"automata forest zh {CHINESE}", lambda: mtpipe.decoding_forest("zh", CHINESE)),
]


def _remove(name: str) -> None:
    shutil.rmtree(name) if Path(name).is_dir() else Path(name).unlink(missing_ok=True)


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path)
    options.add_argument("--scratch", type=Path, default=Path("benchmark-files"))
    options.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    options.add_argument("--only", type=re.compile, default="", help="a part of the commands to time")
    options.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS)
    arguments = options.parse_args()
    cases = [case for case in CASES if arguments.only.search(case.command)]
    for size in arguments.sizes if "commands" in arguments.ways else ():
        if not (folder := arguments.scratch / "commands" / size).exists():
            write_inputs(arguments.data, folder, SIZES[size])
        with chdir(folder):
            for case in cases:
                _remove(case.makes)
                wall, cpu, peak = watched(*MTPIPE, *shlex.split(case.command), given=case.given)
                print(f"{size} | {wall:6.2f} s | CPU {cpu:6.2f} s | {peak / 1e6:5.0f} MB | {case.command}", flush=True)
                _remove(OUT)
    for size in arguments.sizes if "api" in arguments.ways else ():
        with chdir(arguments.scratch / "commands" / size):
            for case in cases:
                if case.call:
                    print(f"{size} | CPU {cpu_seconds(case.call):6.2f} s | the API of {case.command}", flush=True)
                    _remove(OUT)


if __name__ == "__main__":
    main()
