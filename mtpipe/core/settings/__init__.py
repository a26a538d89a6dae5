"""A workflow's settings. Each is declared once, with its type, its default and one sentence."""
