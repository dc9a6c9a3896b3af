"""A CEL interpreter without protocol buffers: `compiler` for standard CEL, `devices` for device selectors.

Every maintained CEL library for Python needs compiled code that has no wheel for musl. The tests compare this
one with Google's, `cel-expr-python`, and with kube-scheduler.
"""
