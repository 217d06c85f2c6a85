# Space to body: latch the emergency stop, or release it.

string body
bool engaged
string reason
float64 body_time  # of the State that a release rests on, by which the body tells its age; NaN if none
