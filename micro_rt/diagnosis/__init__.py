"""From two sets of values to the first layer at which they part, the pattern, and its causes."""
