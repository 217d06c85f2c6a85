# Something that a body noticed, on BODY/events.

uint8 LOW=0
uint8 NORMAL=1
uint8 HIGH=2
uint8 CRITICAL=3

builtin_interfaces/Time stamp
string body
string type
Values payload
uint8 priority 1
string to       # a body that it is for alone, if any
uint64 count 1  # how many events this one stands for, where a flood was thinned
bool decided    # the body makes a decision for this event itself
