# Who a body is. Latched on BODY/manifest: this is how a space finds it, whichever starts first.

string body
string kind           # bodies of one kind share lessons and rules
string session        # new at each start
string description
string prompt
Tool[] tools
Feature[] features
string[] constraints
string safe_tool      # the tool that stops it; empty if it has no actuators
bool simulated
string[] hears        # the types of other bodies' events that it wants

# Full names, after namespaces and remapping.
string space          # the space node that it belongs to
string node
string state_topic
string events_topic
string decisions_topic
string tool_calls_topic
string inbox_topic
