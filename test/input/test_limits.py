"""Each limit of docs/limits.md, in a process with capped memory: just under it, and far past it."""

import json
import re
import resource
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support.questions import question

from plexa_space.adapter import find_adapter
from plexa_space.notation import typed_rule
from plexa_space.replay.tables import read_table
from plexa_space.scenario import load_scenario
from scp_body import InputError, PatternStore, ToolCall
from scp_body.bindings.templates import Known, Template
from scp_body.brains.prompt import build_prompt
from scp_body.brains.reply import read_reply
from scp_body.json_text import parse_message
from scp_body.loading import read_data, read_text
from scp_body.messages import ToolSpec
from scp_body.rules import parse_rule
from scp_body.storage import import_jsonl, open_storage
from scp_body.tools import Toolbox
from scp_body.transports import wire
from scp_body.written_call import parse_call

pytestmark = pytest.mark.slow
MEMORY, CPU_SECONDS = 1 << 30, 60
"""What a case may take beyond its imports. A parser that is not linear needs far more."""


def saved(name, text):
    Path(name).write_text(text)
    return Path(name)


def each(pattern, count, between=""):
    return between.join(pattern.replace("@", str(number)) for number in range(count))


def nested(depth):
    value = 1
    for _ in range(depth):
        value = {"a": value}
    return value


def yaml(text):
    return read_data(saved("a.yaml", text))


def aliases(levels, form):
    uses = (f"a{n + 1}: &a{n + 1} " + form.format(f"*a{n}," * 9) for n in range(levels))
    return yaml("a0: &a0 {x: 1}\n" + "\n".join(uses))


def embodiment(count):
    sensor = "- {name: s@, topic: t@, type: std_msgs/Float64}\n"
    actuator = "- {name: a@, topic: out, type: std_msgs/Float64MultiArray, field: 'data[@]', range: [0, 1]}\n"
    text = f"name: a\nsensors:\n{each(sensor, count)}actuators:\n{each(actuator, count)}tools:\n"
    text += each("- {name: t@, set: {a@: $s@}}\n", count - 1) + "- {name: stop, safe: true}\nreflexes:\n"
    saved("embodiment.yaml", text + each("- {when: {s@: '< 1'}, then: stop}\n", count))
    find_adapter(".").build().close()


def table(text):
    return read_table(saved("log.csv", text), "action")


def export(text):
    with open_storage(None) as storage:
        import_jsonl(storage, saved("a.jsonl", text))


def flag(value):
    return f'{{"table":"flags","id":"f@","time":1,"value":{value}}}\n'


def reply(text="", calls=()):
    return read_reply(text, calls, build_prompt(question(), 4000).form)


def ros_values(text):
    from scp_msgs.msg import Values

    from scp_body.ros.codec import from_values

    return from_values(Values(json=text))


def arguments(value):
    Toolbox([ToolSpec("go", "", {"properties": {"a": {}}})]).check(ToolCall("go", {"a": value}))


# What reads an input of a given size; a size just under the limit; and one far past it, if there is a limit.
CASES = {
    "prompt": (lambda n: read_text(saved("a.md", "word\n" * n)), 52_000, 20_000_000),
    "prompt in one line": (lambda n: read_text(saved("a.md", "x" * n)), 262_000, 100_000_000),
    "yaml keys": (lambda n: yaml(each("k@: 1\n", n)), 26_000, 1_000_000),
    "yaml list": (lambda n: yaml(f"[{'1,' * n}]"), 99_000, 130_000),
    "yaml nesting": (lambda n: yaml("[" * n + "]" * n), 32, 130_000),
    "yaml block nesting": (lambda n: yaml("- " * n + "1"), 32, 130_000),
    "yaml deep lists": (lambda n: yaml(f"- {'[' * 31}{']' * 31}\n" * n), 1500, 100_000),
    "yaml aliases": (lambda n: aliases(n, "[{}]"), 4, 30),
    "yaml merges": (lambda n: aliases(n, "{{<<: [{}]}}"), 4, 30),
    "yaml aliases of a text": (lambda n: yaml(f"- &a {'x' * 100_000}\n" + "- *a\n" * n), 40, 30_000),
    "yaml number": (lambda n: yaml("0x" + "f" * n), 998, 260_000),
    "json nesting": (lambda n: read_data(saved("a.json", "[" * n + "]" * n)), 32, 130_000),
    "json number": (lambda n: read_data(saved("a.json", "9" * n)), 4300, 260_000),
    "override": (lambda n: load_scenario("arm", {"world_settings.a": f"[{'1,' * n}]"}), 20_000, 10_000_000),
    "bodies": (
        lambda n: load_scenario("arm", {"bodies": [{"adapter": "arm", "count": 10}] * n}),
        1000,
        20_000,
    ),
    "embodiment": (embodiment, 256, 1000),
    "template": (lambda n: Template("-" * n + "$a", {"a": Known()}).fill({"a": 1}), 198, 10_000_000),
    "rule": (
        lambda n: parse_rule({"when": {f"v{i}": "< 1" for i in range(n)}, "then": "go"}),
        256,
        1_000_000,
    ),
    "condition": (
        lambda n: parse_rule({"when": {"v": "< 1" + " and < 1" * n}, "then": "go"}),
        31,
        10_000_000,
    ),
    "typed condition": (lambda n: typed_rule([f"a <{' ' * n}1"], "go", ""), 4000, 10_000_000),
    "call": (lambda n: parse_call(f"go(a=[{'1,' * n}])"), 4900, 10_000_000),
    "situation": (lambda n: PatternStore().learn({"a": [0.5] * n}, "go"), 4096, 10_000_000),
    "situation nesting": (lambda n: PatternStore().learn(nested(n), "go"), 16, 100_000),
    "argument nesting": (lambda n: arguments(nested(n)), 15, 100_000),
    "argument list": (lambda n: arguments([0.5] * n), 200_000, None),
    "reply": (lambda n: reply('{"decision": "hold"} ' * n), 9500, 5_000_000),
    "reply of tool calls": (lambda n: reply(calls=[("hold", f'{{"a": [{"1," * n}1]}}')]), 99_000, 50_000_000),
    "reply nesting": (lambda n: reply(f'{{"decision": "hold", "a": {"[" * n}{"]" * n}}}'), 32, 99_000),
    "message": (lambda n: wire.read_report(parse_message(f'{{"a": [{"[]," * n}1]}}')), 349_000, 30_000_000),
    "message nesting": (lambda n: parse_message("[" * n + "]" * n), 32, 500_000),
    "message number": (lambda n: parse_message("9" * n), 4300, 1_000_000),
    "discovery": (lambda n: wire.read_discovery({"tools": {f"t{i}": {} for i in range(n)}}), 80_000, None),
    "ros message": (lambda n: ros_values(f'{{"a": [{"1.5," * n}1]}}'), 2_000_000, 30_000_000),
    "ros message nesting": (lambda n: ros_values('{"a":' * n + "1" + "}" * n), 32, 1_000_000),
    "csv rows": (lambda n: table("x,y,action\n" + each("@,0.@,go\n", n)), 200_000, None),
    "csv columns": (lambda n: table(f"{each('c@,', n)}action\n" + f"{'1,' * n}go\n" * 50), 4095, 130_000),
    "csv quoted columns": (
        lambda n: table(f'{each("c@,", n)}"action"\n' + f'{"1," * n}"go"\n' * 50),
        4095,
        130_000,
    ),
    "csv cell": (lambda n: table(f"x,action\n{'1' * n}x,go\n"), 131_000, 100_000_000),
    "json lines of new keys": (lambda n: table(each('{"k@": "1", "action": "go"}\n', n)), 100_000, None),
    "json lines nesting": (lambda n: table(f'{{"action": "go", "a": {"[" * n}{"]" * n}}}'), 16, 500_000),
    "export records": (lambda n: export(each(flag(1), n)), 100_000, None),
    "export line": (lambda n: export(flag(f'"{"x" * n}"')), 15_900_000, 200_000_000),
    "export nesting": (lambda n: export(flag("[" * n + "]" * n)), 127, 10_000_000),
}


def cost(read, size):
    """CPU seconds, and the process's peak memory so far in MiB."""
    start = time.process_time()
    read(size)
    # Not getrusage's peak, which starts at that of the parent process.
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    return time.process_time() - start, int(peak) / 1024


def try_capped(name):
    read, under, past = CASES[name]
    _, idle = cost(read, 1)
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + MEMORY, in_use + MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    (short, small), (long, large) = cost(read, max(1, under // 4)), cost(read, under)
    found = {"seconds": [short, long], "memory": [small - idle, large - idle], "refusal": ""}
    start = time.process_time()
    try:
        past and read(past)
    except InputError as error:
        found |= {"refusal": str(error), "refused_in": time.process_time() - start}
    print(json.dumps(found))


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.ros] * name.startswith("ros")) for name in CASES]
)
def test_cost_grows_linearly_up_to_the_limit_and_input_past_it_is_refused(name, tmp_path):
    run = f"import runpy, sys; sys.path += {sys.path!r}; runpy.run_path({__file__!r})['try_capped']({name!r})"
    done = subprocess.run(
        [sys.executable, "-c", run], cwd=tmp_path, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr[-2000:]
    found = json.loads(done.stdout)
    print(name, found)
    # Four times the size would cost sixteen times as much if growth were quadratic.
    assert found["seconds"][1] < 9 * found["seconds"][0] + 1
    assert found["memory"][1] < 9 * found["memory"][0] + 32
    assert 0 < len(found["refusal"]) < 1000 or CASES[name][2] is None
