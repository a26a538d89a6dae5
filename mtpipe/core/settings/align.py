"""Settings for word alignment."""

import re
from typing import Literal, NamedTuple, Self

from pydantic import Field, model_validator

from mtpipe.core.settings.base import Section
from mtpipe.core.settings.parse import Command

Symmetrization = Literal[
    "grow-diag-final-and",
    "grow-diag-final",
    "grow-diag",
    "intersection",
    "union",
    "source-to-target",
    "target-to-source",
    "posterior",
]


_BUILT_IN = re.compile(r"(hmm|tree|eflomal)(?:-([0-9]{1,2}))?")


class Member(NamedTuple):
    name: str
    kind: str  # hmm, tree, eflomal or external
    stem_length: int


class External(Section):
    command: Command = Field(
        min_length=1, description="An aligner, as a list of arguments: `source ||| target` lines in, Pharaoh lines out."
    )
    timeout: float = Field(7200, gt=0, description="Seconds without output after which `command` counts as hung.")


class Align(Section):
    members: tuple[str, ...] = Field(
        ("hmm",),
        min_length=1,
        description="The aligners: `hmm`, `tree`, `eflomal`, with a stem length as in `tree-6`, or one of `external`.",
    )
    combine: Literal["vote", "pool"] = Field(
        "vote", description="Take rules from the members' mean posteriors, or from each member's own links."
    )
    symmetrize: Symmetrization = Field("grow-diag-final-and", description="How the two directions' links are combined.")
    threshold: float = Field(0.35, gt=0, lt=1, description="The posterior at which a direction proposes a link.")
    stem_length: int = Field(4, ge=0, description="Align on this many first characters of each word; 0 for all.")
    model1_iterations: int = Field(5, ge=1, description="Passes over the corpus with IBM Model 1.")
    hmm_iterations: int = Field(5, ge=0, description="Passes with the HMM after those. The last pass gives the links.")

    external: dict[str, External] = Field({}, description="Other aligners by name, each with `command` and `timeout`.")
    external_words: int = Field(
        20_000_000, ge=1, description="About the most words, of both sides, in one run of eflomal or a command."
    )

    @model_validator(mode="after")
    def _members_are_known(self) -> Self:
        for name in self.external:
            if _BUILT_IN.fullmatch(name) or not re.fullmatch(r"[a-z0-9_]{1,40}", name):
                raise ValueError(f"the external aligner {name!r} needs another name, of a-z, digits and _")
        for name in self.members:
            if not (_BUILT_IN.fullmatch(name) or name in self.external):
                raise ValueError(
                    f"there is no aligner {name!r}; use hmm, tree or eflomal, with a stem length "
                    "if you like (hmm-6), or give its command in [align.external.NAME]"
                )
            if self.members.count(name) > 1:
                raise ValueError(f"align.members has {name!r} twice; list it once")
        return self

    @property
    def aligners(self) -> list[Member]:
        return [
            Member(name, match[1], int(match[2] or self.stem_length))
            if (match := _BUILT_IN.fullmatch(name))
            else Member(name, "external", 0)
            for name in self.members
        ]

    @property
    def needs_trees(self) -> bool:
        return any(member.kind == "tree" for member in self.aligners)
