"""Request to text: instructions, tool history and turn order."""
