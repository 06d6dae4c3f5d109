"""Reads one Python file: `names` with `ast`, and `file` with libcst.

libcst is slow to load, so `file` and the modules that use it are imported only when needed.
"""
