import json
import math
import random
import shutil
from collections import Counter

import numpy as np
import pytest

import mtpipe
from mtpipe import InputError, Translator, combine
from mtpipe.core.ragged import Ragged
from mtpipe.evaluate.consensus import risks
from mtpipe.model.combination import stored_name
from tests.projects import either


def ngrams(words, n):
    return Counter(zip(*(words[at:] for at in range(n)), strict=False))


def plain_risk(words, others, chances):
    precision = 1
    for n in range(1, 5):
        matches = sum(
            p * (ngrams(words, n) & ngrams(other, n)).total() for other, p in zip(others, chances, strict=True)
        )
        precision *= (matches + (n > 1)) / max(ngrams(words, n).total() + (n > 1), 1)
    length = sum(p * len(other) for other, p in zip(others, chances, strict=True))
    return 1 - precision**0.25 * math.exp(min(0, 1 - length / max(len(words), 1)))


@pytest.mark.parametrize("seed", range(10))
def test_risks_equal_those_of_plain_counting(seed):
    chance = random.Random(seed)
    lists = [chance.choices(range(3), k=chance.randint(0, 9)) for _ in range(6)]
    chances = np.random.default_rng(seed).dirichlet(np.ones(6), 2)
    expected = [[plain_risk(words, lists, own) for own in chances] for words in lists]
    assert risks(Ragged.from_lists(lists), chances.T.copy()) == pytest.approx(np.array(expected))


def written(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def test_files_of_noisy_systems_combine_to_beat_each_and_the_worst_counts_least(tmp_path):
    chance, words, noises = random.Random(0), [f"w{number}" for number in range(300)], (0.2, 0.2, 0.2, 0.7)
    sets, files = {}, {}
    for name in ("dev", "test"):
        references = [chance.choices(words, k=12) for _ in range(60)]
        sources = written(tmp_path / name, (f"{name} {at}" for at in range(60)))
        sets[name] = sources, written(tmp_path / f"{name}.en", map(" ".join, references))
        files[name] = [tmp_path / f"{name}.{at}.nbest" for at in range(len(noises))]
        for path, noise in zip(files[name], noises, strict=True):
            texts = (" ".join(chance.choice(words) if chance.random() < noise else w for w in r) for r in references)
            written(path, (f"{at} ||| {text} ||| LM0= -1 ||| -2" for at, text in enumerate(texts)))
    made = combine(*files["dev"], output=tmp_path / "all", test_nbest=files["test"], **sets)
    assert made["test"]["bleu"] > 5 + max(made["dev_bleu"]["members"].values())
    *good, bad, _ = made["weights"].values()
    assert max(good) <= bad <= 0
    translator = Translator.load(tmp_path / "all")
    assert translator.translate(["test 0", ""]) == [(tmp_path / "all" / "test.txt").read_text().splitlines()[0], ""]
    with pytest.raises(InputError, match="no translation of 'new'"):
        translator.translate("new")
    for line, fault in (("0 ||| a", "line 1: not"), ("60 ||| a ||| ||| 0", "no sentence 60"), ("", "ends after 1 of")):
        with pytest.raises(InputError, match=fault):
            combine(files["dev"][0], written(tmp_path / "bad", [line]), output=tmp_path / "none", dev=sets["dev"])
    assert not (tmp_path / "none").exists()


def test_a_combination_of_a_system_and_a_file_translates_as_it_was_scored(project, cli):
    work, both = project / "work", project / "both"
    for name in ("dev", "test"):
        options = "--nbest", 3, "--format", "json", "--set", "decode.weights.lm=0.2"
        (project / name).write_text(cli("translate", work, project / f"{name}.tr", *options).out, encoding="utf-8")
    options = "--test-nbest", project / "test", "--nbest", 5, "--workers", 2
    assert "test BLEU" in cli("combine", work, project / "dev", "-o", both, *options).out
    made = json.loads((both / "combination.json").read_text(encoding="utf-8"))
    assert cli("translate", both, project / "test.tr").out == (both / "test.txt").read_text(encoding="utf-8")
    written(project / "new", ["Bir ev."])
    found = json.loads(cli("translate", both, project / "new", "--format", "json", "--nbest", 2).out)["translations"]
    assert found[0]["score"] >= found[1]["score"] and found[0]["tree"].startswith("(S (")
    assert found[0]["features"].keys() == made["weights"].keys()
    alone, combined = mtpipe.compare(work, both)
    assert combined["bleu"]["score"] == pytest.approx(made["test"]["bleu"]) and alone["bleu"]["p_value"] is None
    with pytest.raises(InputError, match="combines several systems"):
        mtpipe.SourceTagger.load(both)
    with pytest.raises(InputError, match="two or more"):
        combine(work, work, output=both)


def test_a_combination_of_lattice_systems_moves_with_its_members_and_is_exported_whole(project, cli, client, tmp_path):
    home, lines = tmp_path / "home", (project / "dev.tr").read_text(encoding="utf-8").splitlines()[:7]
    lattices = written(tmp_path / "dev.plf", [either(line, line) for line in lines])
    references = written(tmp_path / "dev.en", (project / "dev.en").read_text(encoding="utf-8").splitlines()[:7])
    mtpipe.export(project / "work", "model", home / "whole")
    mtpipe.export(project / "work", "model", home / "part", filter=project / "test.tr")
    sets = {"dev": (lattices, references), "test": (lattices, references)}
    combine(home / "whole", home / "part", output=home / "all", nbest=5, **sets)
    assert cli("combine", home / "whole", home / "part", "-o", home / "part").refused("holds the member")
    assert cli("export", home / "all", "model", "-o", home / "whole").refused("holds the member")
    moved, expected = home.rename(tmp_path / "moved"), (tmp_path / "moved/all/test.txt").read_text(encoding="utf-8")
    assert cli("translate", moved / "all", lattices).out == expected
    assert cli("export", moved / "all", "model", "-o", tmp_path / "alone").status == 0
    assert cli("export", moved / "all", "lm", "-o", tmp_path / "lm").refused("combines several systems")
    shutil.rmtree(moved / "part")
    assert cli("translate", moved / "all", lattices).refused("part, which is gone")
    shutil.rmtree(moved)
    assert cli("translate", tmp_path / "alone", lattices, "--cluster", client.scheduler.address).out == expected
    (tmp_path / "alone" / "combination.json").write_text('{"format": 1}')
    assert cli("translate", tmp_path / "alone", lattices).refused("combination.json was cut short or changed")


def test_a_member_at_a_url_keeps_its_name(tmp_path):
    assert stored_name("s3://runs/work:main", tmp_path / "all") == "s3://runs/work:main"
    assert stored_name(f"{tmp_path}/work:main", tmp_path / "all") == "../work:main"
