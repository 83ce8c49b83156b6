"""Runs a pipeline over a source, for sync and async callers alike."""
