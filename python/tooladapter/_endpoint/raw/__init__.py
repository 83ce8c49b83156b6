"""The raw route: a chat request goes as one rendered prompt, and its reply comes back as chat."""
