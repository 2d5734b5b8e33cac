"""Reads a project's CMake files far enough to learn each source's definitions, include folders and options.

CMake itself cannot be run: the files import the vendor's toolkit.
"""
