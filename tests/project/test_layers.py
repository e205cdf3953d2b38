"""A folder includes only from lower floors of docs/architecture.md, so there is no cycle."""

import re

from benchmarks.harness import ROOT


def floors():
    rows = re.findall(r"^\| (\d) \| (`.*?`) \|", (ROOT / "docs/architecture.md").read_text(), re.M)
    return {name: int(floor) for floor, names in rows for name in re.findall(r"`(.*?)`", names)}


def folder_of(path, known):
    (folder,) = [name for name in known if path.startswith(name + "/")]
    return folder


def test_includes_only_go_down():
    floor = floors()
    built = re.findall(r"add_subdirectory\((.*)\)", (ROOT / "CMakeLists.txt").read_text())
    assert set(floor) == set(built) - {"benchmarks", "examples", "tests"}
    upward = [
        f"{file.relative_to(ROOT)} includes {header}"
        for folder in floor
        for file in [*(ROOT / folder).rglob("*.cpp"), *(ROOT / folder).rglob("*.h")]
        for header in re.findall(r'^#include "(\w+/.*)"', file.read_text(), re.M)
        if not header.startswith(folder + "/") and floor[folder_of(header, floor)] >= floor[folder]
    ]
    assert upward == []
