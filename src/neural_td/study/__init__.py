"""Turn a config into TD jobs, and run them."""
