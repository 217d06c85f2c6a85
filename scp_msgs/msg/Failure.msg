# A fall, a collision or the like, on plexa/failures. A world publishes it before any reset.

builtin_interfaces/Time stamp
string body
string kind   # such as "fall" or "collision"
float64 time  # seconds since the world started
