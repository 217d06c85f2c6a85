"""The scripted teacher: the table in system-prompt.md, applied to the situation and nothing else."""

from plexa_space.adapters.table_teacher import Row, TableTeacher

QUIET = {"pedestrian": False, "siren": "== quiet"}
SIREN = {"pedestrian": False, "siren": "== can_yield"}
BOXED_IN = {"pedestrian": False, "siren": "== boxed_in"}
HELD_UP = QUIET | {"faster_there": True, "headway": "< 2.5"}
SIDES = ("left", "right")
PACES = {"slow_down": "< 0.7", "keep_speed": ">= 0.7 and < 1.5", "speed_up": ">= 1.5"}
TABLE: list[Row] = [
    ({"pedestrian": True}, "slow_down"),
    *((SIREN | {"free_side": f"== {side}"}, f"move_{side}") for side in SIDES),
    *((HELD_UP | {"free_side": f"== {side}"}, f"move_{side}") for side in SIDES),
    (QUIET | {"headway": ">= 2.5"}, "speed_up"),
    *((QUIET | {"faster_there": False, "headway": band}, pace) for pace, band in PACES.items()),
    *((BOXED_IN | {"headway": band}, pace) for pace, band in PACES.items()),
]

teach = TableTeacher(TABLE, near={"headway": 0.3})
