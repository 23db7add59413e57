"""Many cases at once, on local cores or a Dask cluster."""
