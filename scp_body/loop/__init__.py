"""The parts of a running body. All of them run within the body's turn.

One decision goes one way: `pilot` sees the need, `knowledge` answers or `asker` escalates, and
`actor` takes the answer through the gate to a tool. `dispatcher` stands in for the pilot where an
event or a command sets the pace, and `adviser` where a caller runs the answers itself.
"""
