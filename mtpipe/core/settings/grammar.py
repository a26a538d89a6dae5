"""Settings for the grammar: which rules are extracted, and which are kept."""

from typing import Any, Literal, get_args

from pydantic import Field, model_validator

from mtpipe.core.settings.base import InputFile, Section
from mtpipe.core.settings.ghkm import MOSES_GHKM, Ghkm
from mtpipe.core.settings.graft import Graft
from mtpipe.core.settings.phrase import Phrase


class Labelling(Section):
    kind: Literal["samt", "hiero", "ccg", "ghkm", "phrase"] = Field(
        "samt", description="The kind of rules. With no source of trees for the target, the default is `hiero`."
    )
    unary_label: Literal["top", "bottom"] = Field("top", description="Which node of a unary chain names a SAMT span.")
    scheme: Literal["supertag", "contextual"] = Field("supertag", description="How supertags give a CCG span's label.")
    category_features: bool = Field(True, description="Keep features, such as the `dcl` of `S[dcl]`, in CCG labels.")
    graft: Graft = Field(default_factory=Graft)

    @property
    def needs_trees(self) -> bool:
        return self.kind not in ("hiero", "phrase")


class Extraction(Section):
    max_span: int = Field(10, ge=1, le=50, description="The most words on each side of a phrase pair.")
    max_gaps: int = Field(2, ge=0, le=8, description="The most gaps in a rule.")
    max_source_symbols: int = Field(5, ge=1, description="The most source words and gaps in a rule with gaps.")
    max_target_symbols: int = Field(10, ge=1, description="The most target words and gaps in a rule with gaps.")
    max_phrase_words: int = Field(5, ge=1, description="The most source words in a rule without gaps.")
    adjacent_gaps: bool = Field(False, description="Let gaps touch on the source side of a rule with source words.")
    unaligned_edges: Literal["none", "phrases", "all"] = Field(
        "all",
        description="Which phrase pairs may have unaligned words at an edge: `phrases` is rules without gaps.",
    )
    require_link: bool = Field(True, description="A rule with source words must keep a link between words.")
    abstract_rules: bool = Field(False, description="Extract rules with no words at all.")
    target_only_rules: bool = Field(False, description="Extract rules with target words but no source words.")
    ghkm: Ghkm = Field(default_factory=Ghkm)
    phrase: Phrase = Field(default_factory=Phrase)


FeatureGroup = Literal[
    "sides", "unaligned", "gaps", "unlabelled", "labels", "monotone", "smoothed", "count_bins", "corpora"
]
_PLAIN_FEATURES: tuple[FeatureGroup, ...] = ("sides", "unaligned", "gaps", "unlabelled", "labels")


class Pruning(Section):
    features: tuple[FeatureGroup, ...] = Field(
        get_args(FeatureGroup), description="The groups of features that a rule has, besides the basic ones."
    )
    min_count: int = Field(1, ge=1, description="Drop rules seen less often than this, after the totals are taken.")
    top_rules: int = Field(30, ge=0, description="Keep this many translations of a source side, by count; 0 keeps all.")
    top_labelings: int = Field(
        8, ge=0, description="Keep this many labellings of a translation, by count; 0 keeps all. It is 100 for `ghkm`."
    )
    filter_to: tuple[InputFile, ...] = Field((), description="Keep only rules that apply to these texts or lattices.")


_BOTH: dict[str, Any] = {"ghkm": MOSES_GHKM, "features": _PLAIN_FEATURES}
_MOSES = {
    "max_span": 10,
    "max_gaps": 2,
    "max_source_symbols": 5,
    "max_target_symbols": 10,
    "max_phrase_words": 5,
    "adjacent_gaps": False,
    "unaligned_edges": "all",
    "require_link": True,
    "min_count": 1,
    "top_rules": 0,
    "top_labelings": 0,
}
_THRAX_HIERO = _MOSES | {"max_target_symbols": 5, "max_phrase_words": 10, "unaligned_edges": "none", "min_count": 2}
_THRAX_SAMT = _THRAX_HIERO | {
    "max_span": 12,
    "max_phrase_words": 12,
    "adjacent_gaps": True,
    "unaligned_edges": "all",
    "require_link": False,
    "unary_label": "bottom",
}


class Grammar(Pruning, Extraction, Labelling):
    preset: Literal["moses", "thrax"] | None = Field(
        None, description="Take that toolkit's limits as the defaults of the other keys."
    )

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("kind") == "ghkm" and not given.get("preset"):
            return {"top_labelings": 100} | given
        if not isinstance(given, dict) or given.get("preset") not in ("moses", "thrax"):
            return given
        thrax = _THRAX_HIERO if given.get("kind") == "hiero" else _THRAX_SAMT
        preset = (_MOSES if given["preset"] == "moses" else thrax) | _BOTH
        sections = {
            name: section | given[name]
            for name, section in preset.items()
            if isinstance(section, dict) and isinstance(given.get(name), dict)
        }
        return preset | given | sections
