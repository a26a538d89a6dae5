"""A trained model, loaded: raw text in, raw text out."""
