# Either way: lessons and removals for the other side, and the ids that this side lacks.

string body
string task
Lesson[] lessons
Removal[] removals
Evidence[<=1] evidence
string[] wanted
bool backlog  # these are old lessons rather than news
