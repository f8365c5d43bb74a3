"""Many drills at once: running them on all cores or on Dask, and scoring the lot."""
