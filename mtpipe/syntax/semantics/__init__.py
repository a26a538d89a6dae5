"""Entities and modality: finding them, and grafting them onto trees (Baker and others 2012)."""
