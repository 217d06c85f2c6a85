# A body asks its space what to do, on plexa/escalations. A Reply with the same id ends it.

builtin_interfaces/Time stamp
string id
string body
string task
Values situation
uint8 priority 1    # as in Event
bool audit          # it was answered locally, so only the brain may reply
Call[<=1] disputed  # the local answer that the brain just contradicted, put to it once more
bool awaited        # a caller waits for this very answer, so no newer escalation replaces it
bool bypass_cache   # no rule may answer
