import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import sacrebleu

from mtpipe.core.files import made, write_text
from mtpipe.core.settings.workflow import Settings
from mtpipe.evaluate.metrics import STATISTICS_FILE, Scorer, score
from mtpipe.stages import evaluate
from tests.stage_runner import run_stage

SETTINGS = Settings(
    source="tr", target="en", data={"train": [{"source": "a", "target": "b"}]}, evaluate={"brevity": "shortest"}
)


def run(folder):
    return run_stage("evaluate", SETTINGS, folder, prepare=folder / "prepare", decode=folder / "decode")


def test_shards_score_as_the_whole_set_does(tmp_path, monkeypatch):
    monkeypatch.setattr(evaluate, "SHARD_SENTENCES", 2)
    hypotheses = ["The cat\u2028sat down.", "", "a dog barked at it", "It rained all day.", "Yes."]
    references = [["The cat sat.", ""], ["Hello.", "Hi."], ["A dog barked at it.", "A dog"], ["", ""], ["Yes.", "No."]]
    pq.write_table(
        pa.table({"source": list("abcde"), "references": references}), made(tmp_path / "prepare/test/set.parquet")
    )
    write_text(tmp_path / "decode/test.txt", "".join(f"{line}\n" for line in hypotheses))
    artifact = run(tmp_path)
    assert artifact.summary == {
        "test": score(hypotheses, references, SETTINGS.evaluate, language="en", tokenized=False)
    }
    expected = Scorer(SETTINGS.evaluate, "en", False).statistics(hypotheses, references)
    assert pq.read_table(artifact.path / STATISTICS_FILE).to_pylist() == expected.to_pylist()
    shown = json.loads(gzip.decompress((artifact.path / "sentences.json.gz").read_bytes()))
    assert shown["translation"] == hypotheses and shown["bleu"][3] is shown["chrf"][3] is None
    smoothed = sacrebleu.sentence_bleu(hypotheses[0], references[0][:1], smooth_method="add-k")
    assert shown["bleu"][0] == round(smoothed.score, 2)


def test_no_test_set_no_scores(tmp_path):
    assert run(tmp_path).summary == {}
