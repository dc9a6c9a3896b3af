"""Stand-ins for the operators that run gangs, and for a scheduler that binds all of a gang or none.

`live.py` runs them on a sandbox. The tests run the same code on the fake cluster.
"""
