"""Reads one build file, in any of the build languages, as statements."""
