"""Plans and runs the stage graph on a Dask cluster, and keeps the work directory's records."""
