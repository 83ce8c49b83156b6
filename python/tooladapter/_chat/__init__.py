"""The chat completions format: the only code that reads or writes a reply's `choices`."""
