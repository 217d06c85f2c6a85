# The end of an escalation, on BODY/tool_calls: an answer or a refusal.

builtin_interfaces/Time stamp
string id             # the escalation's
string body
string source         # brain, rule or human; empty if there is no answer
string tool
Values arguments
float64 confidence    # 0 to 1
Why why
Refusal[<=1] refusal
Call[] also_ok        # other decisions that the teacher would accept
string lesson         # the id to learn it under; empty where it must not be replayed
uint32 brain_calls    # what it cost this body
bool audit            # have the brain check this rule's answer
Call[<=1] disputed    # put this decision to the brain once more
float64 retry_after   # after a refusal: seconds for which asking again is in vain
