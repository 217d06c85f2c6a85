# Space to body: the goal, and what holds for it.

string body
string session           # the space's; new at each start
string goal
bool scripted            # the teacher is a script, not an LLM
Rule[] rules             # people's rules
string[] needs_approval  # tools that wait for a person
float64 approve_below    # answers under this confidence wait for a person
