"""Finds architecture lists and re-spells them. `toolchain.archlist` decides what they hold."""
