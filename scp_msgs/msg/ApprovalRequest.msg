# A call that waits for a person. Also shown on plexa/approvals; answer it with plexa/approve.

string id
string body
Call call
Values situation
string source
float64 confidence  # 0 to 1
float64 timeout     # seconds until it is refused
