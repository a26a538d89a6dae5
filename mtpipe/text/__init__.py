"""Reading corpora; tokens, case and vocabularies."""
