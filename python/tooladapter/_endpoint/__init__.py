"""What an endpoint can and cannot do, and how that is found out."""
