# What lessons and taught rules belong to.

string id  # a digest of the other fields
string kind
string goal
string prompt
string tools     # JSON object
string features  # JSON object
bool simulated
bool scripted
