"""The `data` commands."""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from mtpipe.cli.arguments import Place
lazy from mtpipe.core.manifests import load_manifest
lazy from mtpipe.text.corpora import cached_path, get_corpus, list_corpora

app = App(name="data", help="List and download the public corpora that workflows can name.")


@app.command(name="list")
def list_(name: str | None = None, /) -> None:
    """List the corpora, or describe one. Nothing is downloaded.

    Parameters
    ----------
    name
        A corpus, or the path of a manifest of your own.
    """
    for key, manifest in ({name: load_manifest(name)} if name else list_corpora()).items():
        cached = {file for file in manifest.originals if manifest.base and cached_path(manifest, file).exists()}
        facts = {
            "licence": manifest.licence,
            "sets": manifest.summary(),
            "cached": "" if manifest.unavailable else f"{len(cached)} of {len(manifest.originals)} files",
            "no download": manifest.unavailable,
        }
        facts |= {"home": manifest.url, "cite": manifest.citation, "reading": manifest.reading} if name else {}
        print(f"{key}: {manifest.name}")
        for heading, fact in facts.items():
            if fact:
                print(f"  {heading + ':':<13}{' '.join(fact.split())}")
        if name:
            print("  files:", *(file + " (cached)" * (file in cached) for file in manifest.files()), sep="\n    ")


@app.command
def get(
    name: str,
    /,
    *files: str,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    mirror: Place | None = None,
) -> None:
    """Download a corpus, check it, keep it in the cache, and print where its files are.

    Parameters
    ----------
    name
        A corpus from `mtpipe data list`, or the path of a manifest of your own.
    files
        Only these of its files. A name may have * in it.
    output
        Also write the files under this folder, as plain text.
    mirror
        A folder or URL to take the files from. By default MTPIPE_MIRROR, or else the corpus' own home.
    """
    print(*get_corpus(name, files, output=output, mirror=mirror), sep="\n")
