# From a body to the watchdog, on plexa/heartbeats.

string body      # its node's full name
bool moving      # whether the robot would have to be stopped
float64 timeout  # seconds of silence after which it is
string stop      # the messages to publish and the goals to cancel then, as a JSON object
