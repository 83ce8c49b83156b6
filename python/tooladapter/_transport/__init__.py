"""The client wrapper and the proxy: the only code that does I/O."""
