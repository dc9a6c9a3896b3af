"""One adapter for each kind of a gang's owner. `base` has the interface, and `all_kinds` the list."""
