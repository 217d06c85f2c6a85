# A situation, a tool's arguments or an event's payload.

# Every number and boolean, for plots. A nested one is named with dots: pose.x
string[] names
float64[] values
# The whole mapping as a JSON object, with its text and lists. Where empty, the numbers are all there is.
string json
