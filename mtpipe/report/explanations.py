"""A translation's explanation, as text for a terminal."""

import re

from mtpipe.model.shares import Explanation, Share

_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")  # a terminal would obey them


def printable(lines: list[str]) -> str:
    return _CONTROLS.sub("\ufffd", "\n".join(lines))


def _features(share: Share) -> str:
    return ", ".join(f"{name} {value:.3g}" for name, value in share.features.items())


def translation_text(found: Explanation, features: bool = False) -> str:
    lines = [f"source       {' '.join(found.source)}", f"translation  {found.translation.text}", ""]
    lines.append(f"{'share':>9}  {'tokens':7}  rule")
    for one in found.rules:
        margin, indent = " " * 22, "  " * one.depth
        seen = "" if one.count is None else "  (seen once)" if one.count == 1 else f"  (seen {one.count:,} times)"
        origin = {"copy": "  (copied)", "offer": "  (offered for a rare or unknown word)"}.get(one.kind, seen)
        lines.append(f"{one.score:9.3f}  {f'{one.start + 1}-{one.end}':7}  {indent}{one.rule}{origin}")
        lines += [margin + indent + _features(one)] * features
        for line in one.lines:
            lines += (
                f"{margin}{indent}{file}:{line.line}: {text}"
                for file, text in ((line.source_file, line.source), (line.target_file, line.target))
            )
    for name, share in (("glue", found.glue), ("language model", found.language_model)):
        lines += [f"{share.score:9.3f}  {'':7}  {name}: {_features(share)}"] * bool(share.features)
    return printable([*lines, f"{found.translation.score:9.3f}  {'':7}  score", *["", found.note] * bool(found.note)])
