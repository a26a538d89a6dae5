"""What every layer shares: settings, errors, the artifact store and the kernels' containers."""
