"""`debug`: the five phases in rounds, the ranking of what they find, and the checks of a patch on its project."""
