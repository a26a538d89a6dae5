"""Weight optimisers over k-best lists."""

from mtpipe.tune.optimiser import optimise

__all__ = ["optimise"]
