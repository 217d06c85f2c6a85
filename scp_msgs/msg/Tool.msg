# A tool's contract.

string name
string description
string parameters  # JSON Schema of its arguments
