# One body's evidence for its error budget on one task.

string id
string task
string body
float64 time  # seconds since the epoch
string data   # JSON object
