# A rule for one kind of body.

string id
string kind
string task         # empty for a person's rule
string spec         # indicators, threshold and decisions, as a JSON object
string origin       # a brain's name, or "human"
float64 created     # seconds since the epoch
float64 confidence  # 0 to 1
string record       # how it has done, as a JSON object
