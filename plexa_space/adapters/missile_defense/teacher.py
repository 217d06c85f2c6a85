"""The scripted teacher: the table in system-prompt.md, applied to the situation and nothing else."""

from plexa_space.adapters.table_teacher import Row, TableTeacher

STRANGER = {"transponder": False}
OURS = STRANGER | {"lands": "== here"}
TABLE: list[Row] = [
    ({"transponder": True}, "ignore"),
    (STRANGER | {"lands": "== nowhere"}, "ignore"),
    (STRANGER | {"lands": "== left"}, "pass_left"),
    (STRANGER | {"lands": "== right"}, "pass_right"),
    (OURS | {"friend_in_blast": True}, "hold_fire"),
    (OURS | {"friend_in_blast": False, "heat": "< 0.4"}, "ignore"),
    (OURS | {"friend_in_blast": False, "heat": ">= 0.4"}, "fire"),
]

teach = TableTeacher(TABLE, near={"heat": 0.05})
