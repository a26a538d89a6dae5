"""A random corpus whose words and labels look like the syntax of one toolkit or another."""

import random

import mtpipe

WORDS = ["|||", "[X]", "[X,1]", "[1]", "<s>", "</s>", "<unk>", "\\<s>", "&amp;", "&", "&#91;X&#93;", "[", "-lsb-"]
WORDS += ["-lsb[", "|", "a|b", "it's", "it&apos;s", "*EPS*", "<seg", "x=1", "cat", "dog"]
LABELS = [",", "%2C", "S[dcl]\\NP", "GOAL", "Goal", "S", "NP"]
TRANSLATION = dict(zip(WORDS, WORDS[3:] + WORDS[:3], strict=True))
DROPPED = (0, 7, 79)
INPUT = [" ".join(random.Random(seed).choices(WORDS, k=4)) for seed in range(16)]
INPUT += [" ".join(WORDS[start : start + 4]) for start in range(0, len(WORDS), 4)]
WIDE = {"decode.preset": "plain", "decode.pop_limit": 5000, "decode.beam": 1e9}

WORKFLOW = """
source = "xx"
target = "yy"
lm.order = 3
decode.weights = { rule_count = -0.17, length_balance = -0.11 }

[data]
tokenized = true
shard_words = 200
train = [{ source = "source", target = "target", alignments = "alignments", trees = "trees" }]
"""
VARIANTS = """
[variants]
hiero.grammar.kind = "hiero"
hiero.decode.weights = { is_glue_rule = -0.3, given_lhs = 0.07 }
samt.grammar.kind = "samt"
samt.decode.weights = { is_glue_rule = -0.3, given_lhs = 0.07 }
phrase.grammar.kind = "phrase"
phrase.decode.distortion_limit = 3
phrase.decode.weights = { previous_swap = 0.1, previous_monotone = 0.7, next_swap = 0.2, next_discontinuous = 0.5 }
"""
_WORDLESS = "samt.grammar.target_only_rules = true\nsamt.grammar.abstract_rules = true"


def write_awkward_project(folder):
    rng, files = random.Random(1), {"source": [], "target": [], "alignments": [], "trees": []}

    def tree(words):
        cut = rng.randrange(1, len(words)) if words[1:] else 0
        return f"({rng.choice(LABELS)} {f'{tree(words[:cut])} {tree(words[cut:])}' if cut else words[0]})"

    for line in range(80):
        source = rng.choices(WORDS, k=rng.randint(2, 5))
        order = rng.sample(range(len(source)), len(source))
        target = [TRANSLATION[source[at]] for at in order] + rng.choice([[], [], ["so"]])
        files["source"].append("" if line in DROPPED else " ".join(source))
        files["target"].append(" ".join(target))
        links = sorted((at, place) for place, at in enumerate(order))
        files["alignments"].append("" if line in DROPPED else " ".join(f"{i}-{j}" for i, j in links))
        files["trees"].append(f"(ROOT {tree(target)})")
    for name, lines in (files | {"input": INPUT, "workflow.toml": [WORKFLOW, VARIANTS, _WORDLESS]}).items():
        (folder / name).write_text("\n".join(lines) + "\n")
    return folder / "workflow.toml"


def best(model, lines=INPUT, overrides=WIDE, n=1):
    return mtpipe.Translator.load(model, overrides).nbest(lines, n)
