# The whole space, on plexa/stats.

builtin_interfaces/Time stamp
string goal
string brain
bool scripted         # the teacher is a script, not an LLM
Counters total        # tick_hz is the slowest body's
float64 cost          # US dollars spent; NaN where the price is unknown
string[] bodies
Counters[] per_body   # in the order of bodies
string json           # all statistics, as a JSON object
