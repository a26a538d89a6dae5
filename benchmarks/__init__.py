"""mtpipe's speed beside its peers'. Run `python -m benchmarks --help`; docs/speed.md has the results."""
