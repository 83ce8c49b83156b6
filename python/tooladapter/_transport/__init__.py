"""Serves one call over HTTP, for the wrapped client and the proxy alike."""
