"""The rebaseline policy in Python. It decides as the built-in plugin does."""

from collections import Counter
from dataclasses import dataclass, replace

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports.rebaseline import (
    Baseline,
    Budget_Count,
    Decision,
    Entry,
    Mark,
    Member,
    Outcome,
    Settings,
    Snapshot,
    State,
    Status,
    Strategy,
)
from wit_world.imports.types import Invalid

IDLE = (Status.WAITING, Status.UNKNOWN)
BUSY = (Status.IN_PROGRESS, Status.PAUSED, Status.DISABLED)
UNFINISHED = (*IDLE, Status.IN_PROGRESS, Status.BLOCKED)
RESULTS = {Status.COMPLETE: Mark.SUCCEEDED, Status.ERRORING: Mark.FAILED}
# Python's integers do not overflow, but the contract's do.
U32_MAX = 2**32 - 1
FRESH = State([], Baseline(0, 0, 0), 0, 0, 0, stopped=False)

MESSAGES = {
    "stopped": "The rollout is stopped until an operator resets it.",
    "failure_threshold_reached": "Too many batches failed in a row, so the rollout stops.",
    "batch_open": "The batch still has nodes to finish.",
    "batch_started": "A new batch starts.",
    "finished": "Every node is finished.",
    "nothing_ready": "No node can be worked on now.",
}


class Rebaseline(exports.Rebaseline):
    """componentize-py finds this class by the name of the exported interface."""

    def decide(self, snapshot: Snapshot) -> Decision:
        validate(snapshot)
        fleet = Fleet.of(snapshot)
        incoming = state = snapshot.state or FRESH

        batch = ledger(snapshot.members, fleet, incoming.batch)
        outcome = None
        if not any(fleet.status.get(entry.name) in IDLE + BUSY for entry in batch):
            state, outcome = score(batch, state, fleet, snapshot.settings)
            batch = []

        dispatch: list[str] = []
        if state.stopped:
            reason = "stopped" if incoming.stopped else "failure_threshold_reached"
        elif batch:
            reason = "batch_open"
            idle = [entry.name for entry in batch if fleet.status.get(entry.name) in IDLE]
            dispatch = idle[: max(0, fleet.ceiling - fleet.count[Status.IN_PROGRESS])]
        elif idle := [member.name for status in IDLE for member in snapshot.members if member.status is status]:
            reason = "batch_started"
            dispatch = idle[: min(fleet.ceiling, max(1, ramp(state, fleet, snapshot.settings)))]
            batch = [Entry(name, Mark.PENDING) for name in dispatch]
        else:
            reason = "finished" if fleet.finished == len(snapshot.members) else "nothing_ready"

        outside = fleet.count - Counter(fleet.status[entry.name] for entry in batch if entry.name in fleet.status)
        baseline = Baseline(len(snapshot.members), outside[Status.COMPLETE], outside[Status.ERRORING])
        return Decision(replace(state, batch=batch, baseline=baseline), outcome, dispatch, reason, MESSAGES[reason])


@dataclass
class Fleet:
    """The members, found by name and counted."""

    status: dict[str, Status]
    count: Counter[Status]
    finished: int
    ceiling: int
    # Whether failures still slow or stop the rollout.
    cautious: bool

    @staticmethod
    def of(snapshot: Snapshot) -> "Fleet":
        status = {member.name: member.status for member in snapshot.members}
        count = Counter(status.values())
        finished = count[Status.COMPLETE] + count[Status.ERRORING]
        budget = snapshot.budget
        ceiling = budget.value if isinstance(budget, Budget_Count) else max(1, len(status) * budget.value // 100)
        progress = finished * 100 // max(1, len(status))
        mostly_failed = count[Status.ERRORING] > count[Status.COMPLETE]
        cautious = progress < (snapshot.settings.safety_limit or 50) or mostly_failed
        return Fleet(status, count, finished, ceiling, cautious)


def validate(snapshot: Snapshot) -> None:
    """Raising `Err` returns the error case of the WIT result. Any other exception is a plugin fault."""
    check_names("members", [member.name for member in snapshot.members])
    check_range("budget", snapshot.budget.value, 1, U32_MAX if isinstance(snapshot.budget, Budget_Count) else 100)
    check_names("state.batch", [entry.name for entry in (snapshot.state or FRESH).batch])
    settings = snapshot.settings
    check_range("settings.initial_batch", settings.initial_batch, 1, U32_MAX)
    check_range("settings.delta", settings.delta, 1, U32_MAX)
    check_range("settings.growth_factor", settings.growth_factor, 2, U32_MAX)
    check_range("settings.batch_threshold", settings.batch_threshold, 1, 100)
    check_range("settings.failure_threshold", settings.failure_threshold, 1, U32_MAX)
    check_range("settings.safety_limit", settings.safety_limit, 1, 100)


def check_names(field: str, names: list[str]) -> None:
    if "" in names or len(set(names)) < len(names):
        raise Err(Invalid(field, "a name is empty or repeated"))


def check_range(field: str, value: int | None, least: int, most: int) -> None:
    if value is not None and not least <= value <= most:
        raise Err(Invalid(field, f"must be {least} to {most}"))


def ledger(members: list[Member], fleet: Fleet, batch: list[Entry]) -> list[Entry]:
    """The open batch, by name, brought up to date."""
    named = {entry.name for entry in batch}
    marks = [(entry.name, carry(entry.mark, fleet.status.get(entry.name))) for entry in batch]
    marks += [(member.name, adopt(member)) for member in members if member.name not in named]
    return [Entry(name, mark) for name, mark in marks if mark is not None]


def carry(mark: Mark, status: Status | None) -> Mark | None:
    """What becomes of an entry. A result outlives its node's departure."""
    if mark is Mark.RETRYING:
        return mark if status in BUSY else None
    if status is None or status is Status.BLOCKED:
        return None if mark is Mark.PENDING else mark
    return RESULTS.get(status, mark)


def adopt(member: Member) -> Mark | None:
    """The mark of a member that the batch does not name, unless it is idle or was already finished."""
    if member.status is Status.IN_PROGRESS:
        return Mark.RETRYING if member.previous is Status.ERRORING else Mark.PENDING
    if member.status is Status.COMPLETE and member.previous in UNFINISHED:
        return Mark.SUCCEEDED
    if member.status is Status.ERRORING and member.previous in (*UNFINISHED, Status.COMPLETE):
        return Mark.FAILED
    return None


def score(batch: list[Entry], state: State, fleet: Fleet, settings: Settings) -> tuple[State, Outcome | None]:
    """Judges a batch that is over and moves the counters."""
    marks = Counter(entry.mark for entry in batch)
    size = marks[Mark.SUCCEEDED] + marks[Mark.FAILED]
    if size == 0:
        return state, None
    passed = marks[Mark.SUCCEEDED] * 100 >= (settings.batch_threshold or 100) * size
    failures = 0 if passed else min(U32_MAX, state.consecutive_failures + 1)
    at_threshold = settings.failure_threshold is not None and failures >= settings.failure_threshold
    state = replace(
        state,
        batches=min(U32_MAX, state.batches + 1),
        last_size=size,
        consecutive_failures=failures,
        stopped=state.stopped or (at_threshold and fleet.cautious),
    )
    return state, Outcome(marks[Mark.SUCCEEDED], marks[Mark.FAILED], passed)


def ramp(state: State, fleet: Fleet, settings: Settings) -> int:
    """The size wanted for the next batch, before the budget caps it."""
    if settings.strategy is None:
        return fleet.ceiling
    if settings.strategy is Strategy.FIXED or state.last_size == 0:
        return settings.initial_batch or 1
    slow_down = state.consecutive_failures > 0 and fleet.cautious
    if settings.strategy is Strategy.LINEAR:
        delta = settings.delta or 1
        return state.last_size - delta if slow_down else state.last_size + delta
    factor = settings.growth_factor or 2
    return state.last_size // factor if slow_down else state.last_size * factor
