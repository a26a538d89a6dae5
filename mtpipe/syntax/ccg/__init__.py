"""CCG categories as span labels: supertags, read or derived from trees, and what they combine to."""
