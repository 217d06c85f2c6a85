# Body to space: the task that it is on, and the ids of its lessons for it.

string body
Task task
string[] lessons
