"""What a checkout needs to run, read from its files and the package index."""
