#!/bin/sh
# Speech mode where the training source is written text: dev and test lose their punctuation, as a recogniser's output
# would. Run it from the top of the checkout; it reuses the stages of text-zh-en.toml.
set -e
work=${1:-work/text-zh-en}
mkdir -p "$work/heard"
for set in dev test; do
    LC_ALL=C.UTF-8 sed 's/[[:punct:]]//g' "../shared/data/zh-en/$set.zh" > "$work/heard/$set.zh"
done
heard=$(cd "$work/heard" && pwd)
mtpipe run workflows/text-zh-en.toml --workdir "$work" --set 'variants={plain={},speech={text={speech=true}}}' \
    --set "data.dev.source=$heard/dev.zh" --set "data.test.source=$heard/test.zh"
mtpipe compare "$work"
