"""What is particular to a NodeDrain. The mover does the rest."""
