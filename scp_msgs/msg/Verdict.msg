# Space to body: the word on an ApprovalRequest.

string id       # the request's
string body
string word     # approve, deny or edit
Call[<=1] call  # an edit's new call
string reason
