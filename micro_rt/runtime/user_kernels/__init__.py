"""A kernel of the user's own, in Python or in C, in the place of a target's."""
