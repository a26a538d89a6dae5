"""Where a workflow names a manifest in place of paths, the files of that manifest are filled in."""

from collections.abc import Callable
from typing import Any

from mtpipe.core.errors import InputError
from mtpipe.core.manifests import SCHEME, Manifest, load_manifest
from mtpipe.core.settings.base import resolve

_KEYS = {"manifest", "set"}


def with_manifests(document: dict[str, Any], folder: str) -> dict[str, Any]:
    """`folder` is the workflow's. What is malformed is left as it is, for the validation of the settings to name."""
    data, languages = document.get("data"), (document.get("source"), document.get("target"))
    if not isinstance(data, dict) or not all(isinstance(language, str) for language in languages):
        return document
    source, target = (str(language).lower().replace("_", "-").partition("-")[0] for language in languages)
    data = dict(data)

    def opened(name: str) -> tuple[str, Manifest]:
        name = resolve(name, folder) if name.endswith(".toml") else name
        return name, load_manifest(name)

    if isinstance(whole := data.get("manifest"), str):
        manifest = opened(whole)[1]
        has = {one.name for one in manifest.sets if {source, target} <= one.text.keys()}
        given = {key: {"manifest": whole} for key in ("dev", "test") if key in has}
        data = {"train": [{"manifest": whole}], "tokenized": manifest.tokenized, **given, **data}

    def filled(entry: Any, usual: str, shape: Callable[..., Any], wanted: tuple[str, ...] = (source, target)) -> Any:
        if not (isinstance(entry, dict) and isinstance(entry.get("manifest"), str)):
            return entry
        name, manifest = opened(entry["manifest"])
        text = _text_of(manifest, str(entry.get("set", usual)), (source, target), wanted)
        files = shape(*([f"{SCHEME}{name}/{file}" for file in manifest.files(text[key])] for key in wanted))
        rest = {key: value for key, value in entry.items() if key not in _KEYS}
        return files | rest if isinstance(files, dict) else (entry if rest else files)

    for key in data.keys() & {"dev", "test"}:
        data[key] = filled(data[key], key, lambda source, target: {"source": source[0], "references": target})
    if isinstance(data.get("train"), list):
        data["train"] = [filled(one, "train", lambda s, t: {"source": s[0], "target": t[0]}) for one in data["train"]]
    if isinstance(data.get("monolingual"), list):
        data["monolingual"] = [filled(one, "train", lambda text: text[0], (target,)) for one in data["monolingual"]]
    return document | {"data": data}


def _text_of(manifest: Manifest, name: str, pair: tuple[str, str], needed: tuple[str, ...]) -> dict[str, str]:
    """The set of that name for the pair of languages, or else the first that has the `needed` ones."""
    for languages in (pair, needed):
        for one in manifest.sets:
            if one.name == name and set(languages) <= one.text.keys():
                return one.text
    has = manifest.unavailable or f"It has {manifest.summary() or 'no sets of parallel text'}."
    raise InputError(f"{manifest.name} has no set {name!r} in {' and '.join(needed)}. {' '.join(has.split())}")
