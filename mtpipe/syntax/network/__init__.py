"""The small recurrent network under the tagger and the parser, and its training, in NumPy and Numba."""
