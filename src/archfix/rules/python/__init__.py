"""Rules for the Python around an extension."""
