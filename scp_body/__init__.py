"""One body: its tools, its gate and its local memory. Complete without a space."""
