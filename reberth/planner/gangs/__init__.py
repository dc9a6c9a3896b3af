"""Plans for a gang as one: all of its members restart, and those that can stay keep their nodes."""
