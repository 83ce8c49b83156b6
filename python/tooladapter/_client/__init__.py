"""Serves a caller's own client in process: `httpx`, `httpx2` from openai 3 on, or a function."""
