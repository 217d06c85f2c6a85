# Why something was not done.

# For programs. From the gate: unknown_tool, bad_arguments, limit, guardrail, rate, denied, stopped,
# sensors, stale, reflex. From a tool: tool_failed, cancelled. From a space: replaced, queue_full, no_brain,
# no_body, timeout, shutdown. From a brain: timeout, unreachable, rejected, bad_reply, capped, brain_failed.
string code
# For people.
string reason
