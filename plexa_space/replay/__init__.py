"""Feeding recorded decisions through the memory, to see what it would have saved."""
