"""Tries to break a patch before it is called verified."""
