"""One file a stage: read artifacts, map kernels over shards, write an artifact."""
