# What a body senses and how it is doing, a few times a second on BODY/state. Also its heartbeat.

builtin_interfaces/Time stamp
string body
Values state
Counters counters
bool stopped          # the emergency stop is latched
bool leaving          # its last message
string stats          # all its statistics, as a JSON object
string session
string space_session  # of the last briefing that it heard
float64 body_time     # its own steady clock, in seconds; commands echo it
