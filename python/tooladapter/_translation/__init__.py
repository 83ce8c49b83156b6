"""What the Responses and Messages doors share, as APIs that are served over chat completions."""
