"""Local memory: lessons, the layers that answer from them, and the evidence behind the error budget."""
