"""Syntax-based statistical machine translation, from parallel text to a tuned translator."""
