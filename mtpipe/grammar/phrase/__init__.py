"""Phrase pairs and their reordering model."""
