"""Language models: Kneser-Ney estimation, and KenLM called from kernels."""
