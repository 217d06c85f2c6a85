# The lesson or rule with this id is gone, and stays out.

string id
string task
string reason
float64 time  # seconds since the epoch
