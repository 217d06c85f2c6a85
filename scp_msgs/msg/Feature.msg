# What a body declares about one feature of its situations.

string name
float64[<=2] range  # least and greatest, in its own unit; empty if not declared
float64 resolution  # closer values are the same situation; NaN if not declared
float64 weight
string unit
string description
