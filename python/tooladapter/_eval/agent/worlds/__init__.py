"""One file for each simulated world: its data, its tools and its tasks."""
