"""The parts of a running body.

One decision goes one way: `pilot` sees the need, `knowledge` answers or `asker` escalates, and
`actor` takes the answer through the gate to a tool. All of them run within the body's turn.
"""
