"""The terminal report's manners."""

import os
import pty
import re
import subprocess

import pytest
from benchmarks.harness import EXAMPLE, PERFCAST, Buffer, Launch, app, record, run


def on_a_terminal(*argv, **variables):
    ours, theirs = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables}
    with subprocess.Popen(argv, stdout=theirs, env=env):
        os.close(theirs)
        text = b""
        with pytest.raises(OSError):  # how a terminal says that its other end has closed
            while True:
                text += os.read(ours, 65536)
    os.close(ours)
    return text.decode()


def test_colour_only_on_a_terminal_and_without_no_color(tmp_path):
    recording = record(tmp_path, [EXAMPLE, "transpose", 64])
    coloured = on_a_terminal(PERFCAST, "report", recording)
    plain = on_a_terminal(PERFCAST, "report", recording, NO_COLOR="1")
    assert "\x1b[" in coloured and "\x1b" not in plain
    assert re.sub("\x1b\\[[0-9;]*m", "", coloured) == plain
    assert run(PERFCAST, "report", recording).stdout == plain.replace("\r", "")
    assert plain.index("What to change") < plain.index("Launch 1")


def test_long_names_fit_100_columns(tmp_path):
    name = "k" + "é" * 60 + "x" * 90
    source = f"kernel void {name}(global int* {name}a) {{ {name}a[get_global_id(0) * 9] = 1; }}"
    recording = record(tmp_path, app(tmp_path, source, [Launch(name, [256], [64], [Buffer(4096)])]))
    for verb, *flags in (["report", "-m", "gtx480,a100", "--reuse"], ["replay"]):
        text = run(PERFCAST, verb, recording, *flags).stdout
        assert "verified" in text and "\ufffd" not in text
        assert max(len(line) for line in text.splitlines()) <= 100
