"""All the settings of one system."""

from typing import Self

from pydantic import Field, model_validator

from mtpipe.core.settings.align import Align
from mtpipe.core.settings.base import Section
from mtpipe.core.settings.data import Data, Language, Text
from mtpipe.core.settings.decode import Decode
from mtpipe.core.settings.evaluate import Evaluate
from mtpipe.core.settings.grammar import Grammar
from mtpipe.core.settings.lm import Lm
from mtpipe.core.settings.model import Model
from mtpipe.core.settings.parse import Parse
from mtpipe.core.settings.tune import Tune
from mtpipe.core.settings.unknown import Unknown


class Settings(Section):
    source: Language = Field(description="The code of the language to translate from, such as `ur`.")
    target: Language = Field(description="The code of the language to translate into.")
    data: Data = Field(default_factory=Data)
    model: Model = Field(default_factory=Model)
    text: Text = Field(default_factory=Text)
    parse: Parse = Field(default_factory=Parse)
    align: Align = Field(default_factory=Align)
    grammar: Grammar = Field(default_factory=Grammar)
    lm: Lm = Field(default_factory=Lm)
    unknown: Unknown = Field(default_factory=Unknown)
    decode: Decode = Field(default_factory=Decode)
    tune: Tune = Field(default_factory=Tune)
    evaluate: Evaluate = Field(default_factory=Evaluate)

    @model_validator(mode="after")
    def _mira_tunes_sparse_features(self) -> Self:
        if self.decode.sparse and self.tune.method == "mert":
            raise ValueError("MERT cannot tune so many features as decode.sparse adds; use MIRA, or leave them out")
        return self

    @property
    def trains_syntax_lm(self) -> bool:
        return self.grammar.kind == "ghkm" and self.decode.syntax_nbest > 0

    @property
    def needs_trees(self) -> bool:
        return self.grammar.needs_trees or self.align.needs_trees
