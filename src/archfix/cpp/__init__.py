"""Reads one C, C++ or CUDA file: live code, scopes, declarations and patterns."""
