"""Chart search."""
