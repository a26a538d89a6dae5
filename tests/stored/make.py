"""Makes the stored work directory and model of today's format: `python tests/stored/make.py`. See README.md first."""

import shutil
from pathlib import Path

import mtpipe
from mtpipe.core.files import made, write_json
from mtpipe.core.store import FORMAT

FOLDER = Path(__file__).absolute().parent / f"format-{FORMAT}"
PAIRS = {
    "train": [
        ("Ali geldi.", "Ali came."),
        ("Elif geldi.", "Elif came."),
        ("Doktor gitti.", "The doctor went."),
        ("Ali gitti.", "Ali went."),
        ("Elif çay içti.", "Elif drank tea."),
        ("Ali kahve içti.", "Ali drank coffee."),
        ("Doktor çay aldı.", "The doctor bought tea."),
        ("Elif kahve aldı.", "Elif bought coffee."),
        ("Ali ekmek aldı.", "Ali bought bread."),
        ("Ekmek taze.", "The bread is fresh."),
        ("Çay sıcak.", "The tea is hot."),
        ("Kahve taze.", "The coffee is fresh."),
    ],
    "dev": [("Doktor kahve içti.", "The doctor drank coffee."), ("Kahve sıcak.", "The coffee is hot.")],
    "test": [("Ali çay içti.", "Ali drank tea."), ("Doktor ekmek aldı.", "The doctor bought bread.")],
}
SENTENCES = ["Elif ekmek aldı.", "Çay taze.", "", "Zorro çayı içti."]
WORKFLOW = """\
source = "tr"
target = "en"
lm = { order = 3, classes = 4, class_order = 3 }
tune.rounds = 2

[data]
root = "text"
train = [{ source = "train.tr", target = "train.en" }]
dev = { source = "dev.tr", references = ["dev.en"] }
test = { source = "test.tr", references = ["test.en"] }

[variants]
samt.grammar.kind = "samt"
ghkm.grammar.kind = "ghkm"
phrase.grammar.kind = "phrase"
"""


def main():
    shutil.rmtree(FOLDER, ignore_errors=True)
    work = FOLDER / "work"
    for name, pairs in PAIRS.items():
        for language, lines in zip(("tr", "en"), zip(*pairs, strict=True), strict=True):
            made(work / "text" / f"{name}.{language}").write_text("\n".join(lines) + "\n", encoding="utf-8")
    (work / "workflow.toml").write_text(WORKFLOW)
    variants = mtpipe.run(work / "workflow.toml", work, workers=1)["variants"]
    mtpipe.export(work, "model", FOLDER / "model")

    def translations(variant):
        lists = mtpipe.Translator.load(f"{work}:{variant}").nbest(SENTENCES, 1)
        return {line: [best.text, round(best.score, 3)] for line, (best,) in zip(SENTENCES, lists, strict=True)}

    write_json(FOLDER / "translations.json", {variant: translations(variant) for variant in variants})
    shutil.rmtree(work / "latest")
    for name in (".lock", "report.html"):  # any run writes these again
        (work / name).unlink()


if __name__ == "__main__":
    main()
