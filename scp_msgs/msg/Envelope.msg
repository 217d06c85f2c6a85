# One message on BODY/inbox or plexa/inbox. They share a topic so that they arrive in order.

# Exactly one of these is filled.
Briefing[<=1] briefing
Command[<=1] command
Verdict[<=1] verdict
Stop[<=1] stop
Event[<=1] event
Share[<=1] share
Holdings[<=1] holdings
Result[<=1] result
Outcome[<=1] outcome
ApprovalRequest[<=1] approval_request
Decision[<=1] decision  # a refused one, for the audit trail
