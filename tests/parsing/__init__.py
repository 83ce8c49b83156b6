"""`parse`, `StreamParser` and their helpers. Each rule of docs/formats.md has a file."""
