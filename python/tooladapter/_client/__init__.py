"""Serves a caller's own HTTP client in process: `httpx`, or `httpx2` from openai 3 on."""
