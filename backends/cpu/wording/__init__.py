"""The hazards whose wording needs the source, with the user's names for lines and buffers."""
