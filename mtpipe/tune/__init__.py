"""Weight optimisers over k-best lists."""
