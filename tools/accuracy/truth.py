"""What a workload says about itself: its speed, and the names of its bytes."""
import re
from dataclasses import dataclass
from enum import Enum
from typing import Iterable, Iterator, Optional


class Naming(Enum):
    EXACT = "exact"
    ENCLOSING = "enclosing"
    UNNAMED = "unnamed"
    WRONG = "wrong"


@dataclass(frozen=True)
class Field:
    """`count` fields of `size` bytes, `stride` apart. docs/accuracy.md explains `path`."""

    address: int
    size: int
    count: int
    stride: int
    path: str

    def path_at(self, address: int) -> Optional[str]:
        """The path with its indices filled in, or None if the byte is not part of the field."""
        distance = address - self.address
        index, offset = divmod(distance, self.stride) if self.count > 1 else (0, distance)
        if not (0 <= index < self.count and 0 <= offset < self.size):
            return None
        path = self.path.replace("[#]", f"[{index}]")
        return re.sub(r"\[/(\d+)\]", lambda unit: f"[{offset // int(unit[1])}]", path)


@dataclass(frozen=True)
class Truth:
    rate: float
    fields: list[Field]

    @classmethod
    def parse(cls, output: str) -> "Truth":
        rows = [line.split() for line in output.splitlines()]
        rates = [float(row[1]) for row in rows if row[:1] == ["rate"]]
        fields = [Field(int(row[1], 16), int(row[2]), int(row[3]), int(row[4]), row[5])
                  for row in rows if row[:1] == ["field"]]
        if len(rates) != 1 or rates[0] <= 0 or not fields:
            raise ValueError("the workload did not print its fields and a positive rate")
        return cls(rates[0], fields)

    def paths(self, address: int, size: int) -> set[str]:
        """The paths of all fields that an access touches."""
        return {path for byte in range(address, address + size) for field in self.fields
                if (path := field.path_at(byte))}


def split_path(path: str) -> list[str]:
    return re.findall(r"\([^)]*\)|\[[^\]]*\]|\.?[^.(\[]+|.", path)


def spellings(path: str) -> Iterator[list[str]]:
    """A path can be spelt from its variable, or from any type along it."""
    parts = split_path(path)
    for start, part in enumerate(parts):
        rest = [later for later in parts[start + 1:] if not later.startswith("(")]
        if part.startswith("("):
            yield from ([f"({name})", *rest] for name in part[1:-1].split("|"))
        elif start == 0:
            yield [part, *rest]


def unqualified(name: str) -> list[str]:
    """The parts of a reported name, less keywords, namespaces and template arguments."""
    replaced = 1
    while replaced:
        name, replaced = re.subn(r"<[^<>]*>", "", name)
    return split_path(re.sub(r"\b(struct|class|union) |\w+::|^main\.|(?<=^\()\w+\.", "", name))


def compare(parts: list[str], spelling: list[str]) -> Naming:
    if spelling[-1] == ".*":
        spelling = spelling[:-1]
        parts = parts[:len(spelling)]
    if len(parts) > len(spelling):
        return Naming.WRONG
    for got, want in zip(parts, spelling):
        if got != want and not (got == "[]" and want.startswith("[")):
            return Naming.WRONG
    # An index that is left open still names the field.
    return Naming.EXACT if len(parts) == len(spelling) else Naming.ENCLOSING


def judge_name(name: Optional[str], paths: Iterable[str]) -> Naming:
    if not name:
        return Naming.UNNAMED
    parts = unqualified(name)
    results = {compare(parts, spelling) for path in paths for spelling in spellings(path)}
    return next((best for best in (Naming.EXACT, Naming.ENCLOSING) if best in results),
                Naming.WRONG)
