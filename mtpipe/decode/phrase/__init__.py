"""The stack decoder of phrase-based systems."""
