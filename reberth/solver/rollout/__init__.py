"""Orders the nodes of a pool into steps, for the fewest restarts and then the fewest steps."""
