"""The engine's hazards in words, with the user's names for lines and buffers."""
