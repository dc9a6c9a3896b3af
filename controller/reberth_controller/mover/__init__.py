"""Carries out the plan of every NodeDrain and Defrag: holds room, evicts pods, and hands the room over.

It keeps nothing that a restart needs. Each round starts from the resource's status and the ledger.
"""
