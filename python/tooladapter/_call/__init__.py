"""One chat call: its layers, and the loop that sends each of its tries."""
