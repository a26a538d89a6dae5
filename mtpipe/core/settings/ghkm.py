"""Settings for string-to-tree rules, which `grammar.kind = "ghkm"` reads."""

from typing import Any, Literal

from pydantic import Field

from mtpipe.core.settings.base import Section

MOST_GAPS, MOST_SYMBOLS = 30, 127  # that the source side of a stored rule can have
Binarization = Literal["head", "left", "right", "none"]


class Ghkm(Section):
    binarize: Binarization = Field(
        "head", description="Split wide nodes into binary ones first, outwards from the head, or from one end."
    )
    root: Literal["sentences", "always"] = Field(
        "sentences", description="Which trees keep their ROOT. Without it, a lone phrase gives rules of its own label."
    )
    unary: bool = Field(
        False, description="Let a node with the same source span as its parent have rules of its own, and be a gap."
    )
    max_scope: int = Field(
        3, ge=0, description="The most places in a source side where a gap meets another or an end of the side."
    )
    compose: bool = Field(True, description="Besides the minimal rules, join them into larger ones.")
    max_size: int = Field(8, ge=1, description="The most nodes in a composed rule that are neither tags nor gaps.")
    max_depth: int = Field(8, ge=1, description="The most such nodes on a path down from a composed rule's root.")
    max_nodes: int = Field(20, ge=1, le=50, description="The most nodes in a composed rule, with tags and gaps.")
    max_gaps: int = Field(2, ge=0, le=MOST_GAPS, description="The most gaps in a composed rule.")
    max_source_symbols: int = Field(
        6, ge=1, le=MOST_SYMBOLS, description="The most source words and gaps in a composed rule."
    )
    max_moved: int = Field(
        3,
        ge=0,
        le=10,
        description="Unaligned source words attach high. Also make the rules in which up to so many attach lower.",
    )


MOSES_GHKM: dict[str, Any] = {
    "binarize": "none",
    "root": "always",
    "unary": False,
    "max_scope": 3,
    "max_size": 3,
    "max_depth": 3,
    "max_nodes": 15,
    "max_gaps": MOST_GAPS,
    "max_source_symbols": MOST_SYMBOLS,
    "max_moved": 0,
}
MINIMAL = Ghkm.model_construct(
    binarize="none", root="always", unary=True, max_scope=MOST_GAPS + 1, compose=False, max_moved=0
)
