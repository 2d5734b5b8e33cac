"""Saved tensors, in the forms that people have them."""
