# How a simulated world stands, latched on plexa/world. Counts are totals, so a missed report loses nothing.

builtin_interfaces/Time stamp
float64 time       # seconds since the world started
bool finished      # the world has come to its end, as a race does
string[] bodies
uint64[] failures  # in the order of bodies
Values[] extras    # in the order of bodies: what else the world measures, such as a finish time
