"""Weighted tree automata and transducers."""
