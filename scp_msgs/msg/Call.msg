# A decision: a tool call or, where arguments.json is empty, a plain label.

string tool
Values arguments
