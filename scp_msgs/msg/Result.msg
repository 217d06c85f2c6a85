# Body to space: what came of a Command.

string id  # the command's
string body
string value  # what the tool returned, as JSON
Refusal[<=1] refusal
