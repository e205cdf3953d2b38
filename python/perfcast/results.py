"""The command's JSON documents as objects. `json` has every key that docs/formats/json.md lists."""

import html
from abc import ABC, abstractmethod
from dataclasses import dataclass, field

from .command import Json, PerfcastError


def _cell(value: object) -> str:
    return (
        ""
        if value is None
        else html.escape(f"{value:.4g}" if isinstance(value, float) else str(value))
    )


@dataclass(frozen=True)
class Result(ABC):
    """`print` gives the command's text, a notebook shows `rows`, and pandas takes them."""

    document: Json = field(repr=False)
    text: str = field(repr=False, compare=False)

    @abstractmethod
    def rows(self) -> list[Json]:
        """Flat dicts, as for `pandas.DataFrame(result.rows())`."""

    def __str__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        most = 50
        rows = self.rows()
        names = list(dict.fromkeys(name for row in rows for name in row))
        head = "".join(f"<th>{_cell(name)}</th>" for name in names)
        body = "".join(
            "<tr>" + "".join(f"<td>{_cell(row.get(name))}</td>" for name in names) + "</tr>"
            for row in rows[:most]
        )
        rest = f"<p>and {len(rows) - most:,} more rows</p>" if len(rows) > most else ""
        return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>{rest}"


@dataclass(frozen=True)
class Time:
    seconds: float
    limited_by: str
    breakdown: dict[str, float] = field(repr=False)


@dataclass(frozen=True)
class Advice:
    rule: str
    file: str
    line: int
    message: str
    seconds_saved: float | None  # None for host code
    json: Json = field(repr=False)


def _advice_in(part: Json) -> list[Advice]:
    return [
        Advice(x["rule"], x["file"], x["line"], x["message"], x.get("seconds_saved"), x)
        for x in part.get("advice", [])
    ]


@dataclass(frozen=True)
class Launch(Result):
    """One launch of a kernel on one GPU."""

    kernel: str
    machine: str
    status: str
    json: Json = field(repr=False)

    @staticmethod
    def all_in(document: Json, text: str) -> list["Launch"]:
        return [
            Launch(document, text, x["kernel"], document["machine"]["name"], x["status"], x)
            for x in document["launches"]
        ]

    def _simulated(self) -> Json:
        if "time" not in self.json:
            raise PerfcastError(f"{self.kernel} was not simulated: {self.json['reason']}")
        return self.json

    @property
    def time(self) -> Time:
        time = self._simulated()["time"]
        return Time(time["seconds"], time["limited_by"], time["breakdown"])

    @property
    def registers(self) -> int:
        return int(self._simulated()["registers"])

    @property
    def advice(self) -> list[Advice]:
        return _advice_in(self.json)

    @property
    def notes(self) -> list[str]:
        """What was sampled or assumed."""
        return [*self.document["notes"], *self.json["notes"]]

    def rows(self) -> list[Json]:
        time = self.json.get("time", {})
        return [
            {
                "machine": self.machine,
                "launch": self.json["number"],
                "kernel": self.kernel,
                "seconds": time.get("seconds"),
                "limited_by": time.get("limited_by"),
                "registers": self.json.get("registers"),
                "status": self.status,
                "advice": ", ".join(dict.fromkeys(x.rule for x in self.advice)),
            }
        ]


@dataclass(frozen=True)
class Report(Result):
    """A recording's launches and host code, on each machine that was asked for."""

    launches: list[Launch]

    @property
    def json(self) -> Json:
        return self.document

    @property
    def seconds(self) -> dict[str, float]:
        """For each GPU, how long the app's kernels and transfers keep it busy."""
        parts = parts_of(self.document)
        return {x["machine"]["name"]: x["time"]["seconds"] for x in parts if "time" in x}

    @property
    def advice(self) -> list[Advice]:
        """For each GPU, the ranked list of the whole app; then the advice on host code."""
        parts = parts_of(self.document)
        hosts = [x["host"] for x in parts if "host" in x]
        return [x for part in parts + hosts for x in _advice_in(part)]

    def rows(self) -> list[Json]:
        """One for each launch, and then one for each line of host code."""
        rows = [row for launch in self.launches for row in launch.rows()]
        for host in (x["host"] for x in parts_of(self.document) if "host" in x):
            for site in host["sites"]:
                row = {name: site[name] for name in ("file", "line", "loads", "stores")}
                for name, level in site["levels"].items():
                    row[f"{name}_misses"] = level["read_misses"] + level["write_misses"]
                rows.append({"machine": host["machine"]["name"], **row})
        return rows


@dataclass(frozen=True)
class Variant:
    """One variant on one GPU. Only one that may be recommended has `seconds`."""

    parameters: dict[str, int | str]
    machine: str
    seconds: float | None
    limited_by: str | None
    status: str
    reason: str
    json: Json = field(repr=False)


@dataclass(frozen=True)
class Ranking(Result):
    """For each GPU in turn, its variants with the fastest first."""

    variants: list[Variant] = field(repr=False)

    @staticmethod
    def of(document: Json, text: str) -> "Ranking":
        variants = [
            Variant(
                x["parameters"],
                part["machine"]["name"],
                x["seconds"],
                x.get("limited_by"),
                x["status"],
                x["reason"],
                x,
            )
            for part in parts_of(document)
            for x in part["variants"]
        ]
        return Ranking(document, text, variants)

    @property
    def json(self) -> Json:
        return self.document

    @property
    def notes(self) -> list[str]:
        return list(parts_of(self.document)[0]["notes"])

    @property
    def best(self) -> Variant:
        """With several GPUs it is the best across them, with its time on the first."""
        if "results" not in self.document:
            return self.best_for(self.variants[0].machine)
        across = self.document["best_across"]
        if across is None:
            raise PerfcastError(f"no variant can be recommended for all the GPUs\n{self.text}")
        return next(x for x in self.variants if x.parameters == across["parameters"])

    def best_for(self, machine: str) -> Variant:
        for variant in self.variants:
            if variant.machine == machine and variant.seconds is not None:
                return variant
        raise PerfcastError(f"no variant can be recommended for {machine}\n{self.text}")

    def rows(self) -> list[Json]:
        figures = ("seconds", "limited_by", "registers", "status", "reason")
        return [
            {"machine": x.machine, **x.parameters, **{name: x.json.get(name) for name in figures}}
            for x in self.variants
        ]


@dataclass(frozen=True)
class Diff(Result):
    """How two results differ. `passed` is false only if a gate was given, and failed."""

    passed: bool

    @property
    def json(self) -> Json:
        return self.document

    @property
    def change(self) -> dict[str, float]:
        """For each GPU, the change in the total time: -0.25 is a quarter less."""
        return {x["machine"]: x["time"]["change"] for x in parts_of(self.document) if "time" in x}

    def rows(self) -> list[Json]:
        """One for each figure that has changed."""
        return [
            {"machine": part["machine"], "kernel": launch["kernel"], "metric": metric, **figures}
            for part in parts_of(self.document)
            for launch in part["launches"]
            for metric, figures in launch["metrics"].items()
            if figures["before"] != figures["after"]
        ]


def parts_of(document: Json) -> list[Json]:
    """The document of each machine."""
    return list(document.get("results", [document]))
