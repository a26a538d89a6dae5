"""Rule extraction and scoring, written plainly."""

import itertools
import math
from collections import Counter, defaultdict


def phrase_pairs(source, target, links, limit):
    for start, end in itertools.combinations(range(len(source) + 1), 2):
        for first, last in itertools.combinations(range(len(target) + 1), 2):
            inside = [(start <= i < end, first <= j < last) for i, j in links]
            if max(end - start, last - first) <= limit and (True, True) in inside and all(a == b for a, b in inside):
                yield start, end, first, last


def occurrences(source, target, links, label, limits):
    """Each is a source side, a target side, labels and links."""
    phrases = list(phrase_pairs(source, target, links, limits.max_span))
    sources, targets = {i for i, _ in links}, {j for _, j in links}
    tight = {p for p in phrases if {p[0], p[1] - 1} <= sources and {p[2], p[3] - 1} <= targets}
    with_gaps = phrases if limits.unaligned_edges == "all" else [p for p in phrases if p in tight]
    for whole in phrases:
        if whole[1] - whole[0] <= limits.max_phrase_words and (whole in tight or limits.unaligned_edges != "none"):
            yield _rule(source, target, links, label, whole, ())
        inner = [
            p for p in with_gaps if whole[0] <= p[0] and p[1] <= whole[1] and whole[2] <= p[2] and p[3] <= whole[3]
        ]
        for count in range(1, limits.max_gaps + 1 if whole in with_gaps else 0):
            for gaps in itertools.combinations(inner, count):
                if all(a[1] <= b[0] and (a[3] <= b[2] or b[3] <= a[2]) for a, b in itertools.combinations(gaps, 2)):
                    rule = _rule(source, target, links, label, whole, gaps)
                    if _allowed(rule, limits):
                        yield rule


def _side(words, start, end, gaps):
    """The symbols, and the place of each word that is kept."""
    symbols, places = [], {}
    for position in range(start, end):
        symbols += [~k for k, (first, _) in enumerate(gaps) if first == position]
        if not any(first <= position < last for first, last in gaps):
            places[position] = len(symbols)
            symbols.append(words[position])
    return tuple(symbols), places


def _rule(source, target, links, label, whole, gaps):
    left, from_source = _side(source, *whole[:2], [gap[:2] for gap in gaps])
    right, from_target = _side(target, *whole[2:], [gap[2:] for gap in gaps])
    kept = tuple(from_source[i] << 16 | from_target[j] for i, j in sorted(links) if i in from_source)
    return left, right, tuple(label(*span[2:]) for span in (whole, *gaps)), kept


def _allowed(rule, limits):
    source, target, _, links = rule
    if len(source) > limits.max_source_symbols or len(target) > limits.max_target_symbols:
        return False
    if max(source) < 0:
        return limits.target_only_rules if max(target) >= 0 else limits.abstract_rules and len(source) > 1
    touching = any(a < 0 and b < 0 for a, b in itertools.pairwise(source))
    return (links or not limits.require_link) and (limits.adjacent_gaps or not touching)


def lexical_weight(corpus, flip):
    """A function that gives the log of lex(target | source), or of the reverse, for a rule."""
    counts = Counter()
    for source, target, links in corpus:
        counts.update((source[i], target[j]) for i, j in links)
        counts.update((word, None) for i, word in enumerate(source) if all(i != link[0] for link in links))
        counts.update((None, word) for j, word in enumerate(target) if all(j != link[1] for link in links))
    counts = {pair[::-1] if flip else pair: count for pair, count in counts.items()}

    def weigh(source, target, packed):
        links = [(link >> 16, link & 0xFFFF) for link in packed]
        if flip:
            source, target, links = target, source, [link[::-1] for link in links]
        total = 0
        for j, word in ((j, word) for j, word in enumerate(target) if word >= 0):
            given = [source[i] for i, other in links if other == j] or [None]
            each = [counts[g, word] / sum(n for (first, _), n in counts.items() if first == g) for g in given]
            total += math.log(sum(each) / len(each))
        return total

    return weigh


def relative_frequency(counts, key):
    totals = defaultdict(int)
    for rule, count in counts.items():
        totals[key(*rule)] += count
    return {rule: math.log(count / totals[key(*rule)]) for rule, count in counts.items()}


def good_turing(counts):
    """A function that gives the log of the share of a count that is left."""
    types = Counter(counts)
    shares = [((count + 1) * types[count + 1] + 1) / (count * types[count] + 1) for count in range(1, 10)]
    return lambda count: math.log(min(1, max(shares[:count]))) if count < 10 else 0
