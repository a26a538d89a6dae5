"""The weighted hypergraph that decoders build, and its k best derivations."""
