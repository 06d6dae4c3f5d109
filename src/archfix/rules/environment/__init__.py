"""Causes that only a log shows, and that an edit of the build can cure."""
