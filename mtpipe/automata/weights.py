"""The two semirings. Inside the package a weight is a score: ln of a probability, or a cost with its sign changed."""

import decimal
import math
from typing import Literal

import numpy as np

from mtpipe.core.arrays import F64, I32, I64

Semiring = Literal["probability", "tropical"]
LARGEST = 1e15  # of a score in a file, so that no sum of them overflows
_WIDE = decimal.Context(Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)
_LN_10 = math.log(10)


def score_of(text: str, semiring: Semiring) -> float:
    """NaN if the text is not a weight."""
    try:
        value = float(text)
        if semiring == "tropical":
            return -value if abs(value) <= LARGEST or value == math.inf else math.nan
        if 1e-300 < value < 1e300:
            return math.log(value)
        score = float(decimal.Decimal(text).ln(_WIDE))
    except ValueError, ArithmeticError:
        return math.nan
    return score if abs(score) <= LARGEST or score == -math.inf else math.nan


def weight_of(score: float, semiring: Semiring) -> float:
    if semiring == "tropical":
        return 0 - score
    return math.exp(score) if score < 709 else math.inf


def spelled(score: float, semiring: Semiring, digits: int) -> str:
    """Right also where a float would underflow."""
    if semiring == "tropical" or not 690 < abs(score) < math.inf:
        return f"{weight_of(score, semiring):.{digits}g}"
    exponent = math.floor(score / _LN_10)
    mantissa = f"{10 ** (score / _LN_10 - exponent):.{digits}g}"
    return f"1e{exponent + 1}" if mantissa == "10" else f"{mantissa}e{exponent}"


def totals(scores: F64, groups: I32 | I64, count: int, semiring: Semiring) -> F64:
    """The semiring's sum of each group."""
    top = np.full(count, -np.inf)
    np.maximum.at(top, groups, scores)
    if semiring == "tropical":
        return top
    with np.errstate(divide="ignore"):
        return top + np.log(np.bincount(groups, np.exp(scores - np.nan_to_num(top)[groups]), count))


def plus(one: float, other: float, semiring: Semiring) -> float:
    low, high = sorted((one, other))
    return high if semiring == "tropical" or low == -math.inf else high + math.log1p(math.exp(low - high))
