"""Reads what the model wrote into calls, reasoning and text, and decides what is delivered."""
