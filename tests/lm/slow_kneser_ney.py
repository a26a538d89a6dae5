"""Interpolated modified Kneser-Ney, straight from its definition."""

from collections import Counter, defaultdict
from functools import cache


def adjusted_counts(sentences, order):
    padded = [("<s>", *sentence, "</s>") for sentence in sentences]
    seen = Counter(s[at : at + n] for s in padded for n in range(1, order + 1) for at in range(len(s) - n + 1))
    seen_before = Counter(ngram[1:] for ngram in seen)
    del seen["<s>",]
    return {ngram: n if len(ngram) == order or ngram[0] == "<s>" else seen_before[ngram] for ngram, n in seen.items()}


def discounts(counts):
    n = Counter(counts)
    if n[1] and n[2] and n[3]:
        y = n[1] / (n[1] + 2 * n[2])
        found = 1 - 2 * y * n[2] / n[1], 2 - 3 * y * n[3] / n[2], 3 - 4 * y * n[4] / n[3]
        if min(found) > 0:
            return found
    return 0.5, 1, 1.5


def model(sentences, order):
    """Each n-gram's probability and back-off weight."""
    counts = adjusted_counts(sentences, order)
    by_length = {n: discounts(c for ngram, c in counts.items() if len(ngram) == n) for n in range(1, order + 1)}
    following = defaultdict(list)
    for ngram in counts:
        following[ngram[:-1]].append(ngram)

    def discount(ngram):
        return by_length[len(ngram)][min(counts[ngram], 3) - 1]

    def total(context):
        return sum(counts[ngram] for ngram in following[context])

    def backoff(context):
        return sum(map(discount, following[context])) / total(context) if following[context] else 1

    @cache
    def probability(ngram):
        if not ngram:
            return 1 / (len(following[()]) + 1)
        own = (counts[ngram] - discount(ngram)) / total(ngram[:-1]) if ngram in counts else 0
        return own + backoff(ngram[:-1]) * probability(ngram[1:])

    entries = {ngram: (probability(ngram), backoff(ngram)) for ngram in [*counts, ("<unk>",)]}
    return entries | {("<s>",): (1, backoff(("<s>",)))}
