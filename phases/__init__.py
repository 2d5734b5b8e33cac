"""The five phases. They do not import each other."""
