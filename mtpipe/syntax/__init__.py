"""Trees, the tagger and parser, and span labellers."""
