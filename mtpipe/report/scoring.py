"""The test sentences with their own scores, as columns for the pages."""

from itertools import chain

import numpy as np
import pyarrow as pa

from mtpipe.evaluate.bleu import MATCHES, ORDER, TOTALS, bleu_of_rows
from mtpipe.evaluate.metrics import statistics_of
from mtpipe.evaluate.significance import chrf_of_rows
from mtpipe.report.sentences import Columns, direction


def scored(texts: Columns, statistics: pa.Table) -> Columns:
    """`texts` are the first sentences. Their BLEU adds one to the counts of longer n-grams (Lin and Och 2004)."""
    shown = statistics[: len(texts["source"])]
    counts, unscored = statistics_of(shown, "bleu").copy(), shown["references"].to_numpy() == 0
    counts[:, np.r_[MATCHES + 1 : MATCHES + ORDER, TOTALS + 1 : TOTALS + ORDER]] += 1
    scores = {"bleu": bleu_of_rows(counts), "chrf": chrf_of_rows(statistics_of(shown, "chrf"))}
    directions = {"source": direction(texts["source"]), "target": direction(chain.from_iterable(texts["references"]))}
    columns = {name: pa.array(values.round(2), mask=unscored).to_pylist() for name, values in scores.items()}
    return texts | columns | {"directions": directions, "total": len(statistics)}
