"""What is particular to a Defrag. The mover does the rest."""
