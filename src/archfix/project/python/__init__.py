"""What a project's Python code takes from the target's libraries, and what is gone from them."""
