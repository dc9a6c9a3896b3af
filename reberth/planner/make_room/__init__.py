"""Makes room by moving consenting pods of other nodes, for `maxExtraMoves` and for a Defrag."""
