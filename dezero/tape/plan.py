"""A readable summary of a tape's compiled program."""

from dataclasses import dataclass, field

_SHOWN = 12  # lines of the table of times


@dataclass(frozen=True, repr=False)
class Plan:
    """The work of one replay, as `Tape.plan()` returns it. Print it to see it all."""

    functions: int  # Function calls in the recorded step
    operations: int  # array operations inside those
    simplified: int  # operations left after the optimization passes
    calls: int  # what a replay runs: those, with each fused group as one
    groups: tuple[int, ...]  # the number of operations in each fused group
    bytes: int  # of temporaries and constants
    seconds: dict[str, float]  # by kind of call, slowest first; the best of the first replays
    counts: dict[str, int] = field(default_factory=dict)  # how many calls there are of each kind
    sources: tuple[str, ...] = ()  # the code of each distinct compiled loop
    opaque: tuple[str, ...] = ()  # the Functions that are called whole, and so are never fused

    def __repr__(self) -> str:
        lines = [
            f"{self.functions} Function calls, made of {self.operations} array operations",
            f"{self.simplified} operations after simplifying, in {self.calls} calls",
            f"{len(self.groups)} fused groups hold {sum(self.groups)} of them, "
            f"in {len(self.sources)} distinct loops",
            f"{self.bytes:,} bytes held",
        ]
        if self.opaque:
            lines.append(f"opaque calls, which are not fused: {', '.join(self.opaque)}")
        if self.seconds:
            rows = [(s, f"{self.counts[name]} x {name}") for name, s in self.seconds.items()]
            if len(rows) > _SHOWN:
                rows[_SHOWN - 1 :] = [(sum(s for s, _ in rows[_SHOWN - 1 :]), "the rest")]
            lines += ["", "      ms  calls"]
            lines += [f"{seconds * 1e3:8.3f}  {_cut(name)}" for seconds, name in rows]
        return "\n".join(lines)


def _cut(text: str) -> str:
    return text if len(text) <= 90 else text[:87] + "..."
