"""The controller, which carries out drains, Defrags and JobTransfers, and serves the webhook."""
