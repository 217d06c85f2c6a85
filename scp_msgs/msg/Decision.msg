# A decision and the gate's word on it, on BODY/decisions.

builtin_interfaces/Time stamp
string body
string source         # reflex, exact, similar, adaptive, rule, brain, human or guess
string tool
Values arguments
float64 confidence    # 0 to 1
float64 latency       # seconds from needing a decision to having it
Why why
Values situation
Refusal[<=1] refusal  # empty if the gate let it through
bool shadowed         # decided, but kept from the actuators
string id
float64 time          # seconds since the epoch
