#!/bin/sh
# The combinations of docs/combination.md. Run it from the top of the checkout; finished stages are reused.
set -e
for name in bench-ur-en phrase-ur-en ghkm-ur-en ar-en; do
    mtpipe run "workflows/$name.toml" --workdir "work/$name"
done

combine() {
    output=work/combined-$1
    shift
    mtpipe combine "$@" -o "$output"
    mtpipe compare "$@" "$output"
}
combine ur-en work/ghkm-ur-en work/bench-ur-en work/phrase-ur-en
combine ar-en work/ar-en:supertag work/ar-en:supertag-bare work/ar-en:contextual work/ar-en:contextual-bare
