# Either way: lessons and removals for the other side, and the ids that this side lacks.

string body
string task
Lesson[] lessons
Removal[] removals
Evidence[<=1] evidence
string[] wanted
bool backlog  # these are old lessons rather than news
# A backlog's lessons may come here in place of `lessons`, which is several times quicker in Python.
# Each is a JSON array of a Lesson's fields, in their order. A decision is a label or {"tool", "arguments"}.
string[] packed_lessons
