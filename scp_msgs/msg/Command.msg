# Space to body: a call that it did not ask for. It passes the gate like any other.

string id
string body
Call call
string source     # brain or human
string task       # of a brain's call
float64 body_time # of the State that it rests on, by which the body tells its age; NaN if none
Values[<=1] seen  # the state in it
