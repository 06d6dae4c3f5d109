"""Reads one Python file. Its modules load libcst, so they are imported only when needed."""
