"""Whose name something is in C++, what type it has, and where its code runs."""

from archfix.project.symbols.model import Owner, Symbols

__all__ = ["Owner", "Symbols"]
