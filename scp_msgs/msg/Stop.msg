# Space to body: latch the emergency stop, or release it.

string body
bool engaged
string reason
