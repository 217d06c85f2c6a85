"""The dashboard: a process of its own, and a client of the control interface.

`main` starts it, `server` holds its routes behind the `guard`, and `page` is what a person sees.
"""
