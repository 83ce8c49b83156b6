"""One HTTP exchange with a caller, whichever library carries it."""
