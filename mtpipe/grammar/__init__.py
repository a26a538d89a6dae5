"""Rules: extraction, counting, features, packing and other toolkits' formats."""
