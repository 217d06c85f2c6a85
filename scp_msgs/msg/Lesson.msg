# One thing that a teacher said.

string id
string task
Values situation
Call decision
string origin    # a brain's name, or "human"
float64 created  # seconds since the epoch
Call[] also_ok   # other decisions that the teacher would accept
bool audit       # the situation had been answered locally
string body      # the one that asked
