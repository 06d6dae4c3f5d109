"""What a build does with a list where it reads it, in each build language."""
