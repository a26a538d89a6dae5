"""String-to-tree rules (Galley, Hopkins, Knight and Marcu 2004)."""
