# Body to space: how a decision ended.

string id     # the decision's
string task
string body
float64 time  # seconds since the epoch
Values situation
Call decision
string source
bool success
string rule   # id of the rule that answered, if one did
