"""The rebaseline policy in Python. It decides as the built-in plugin does."""

from collections import Counter
from dataclasses import dataclass, replace

from wit_world import exports
from wit_world.exports.policy import (
    Baseline,
    Budget,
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
    "unavailable_limit": "As many nodes are out of service as max_unavailable allows, so no more are started.",
    "nothing_ready": "No node can be worked on now.",
}


class Policy(exports.Policy):
    """componentize-py finds this class by the name of the exported interface."""

    def decide(self, snapshot: Snapshot) -> Decision:
        fleet = Fleet.of(snapshot)
        incoming = state = snapshot.state or FRESH

        batch = ledger(fleet, incoming.batch)
        outcome = None
        if not any(member.status in IDLE or is_at_work(member) for member in fleet.members_of(batch)):
            state, outcome = score(batch, state, fleet, snapshot.settings)
            batch = []

        dispatch: list[str] = []
        if state.stopped:
            reason = "stopped" if incoming.stopped else "failure_threshold_reached"
        elif batch:
            reason = "batch_open"
            idle = [member.name for member in fleet.members_of(batch) if member.status in IDLE]
            dispatch = idle[: max(0, fleet.ceiling - fleet.count[Status.IN_PROGRESS])]
        elif batch := new_batch(fleet, min(fleet.ceiling, max(1, ramp(state, fleet, snapshot.settings)))):
            reason = "batch_started"
            dispatch = [entry.name for entry in batch]
        elif any(fleet.count[status] for status in IDLE):
            reason = "unavailable_limit"
        else:
            reason = "finished" if fleet.finished == len(fleet.members) else "nothing_ready"

        outside = fleet.count - Counter(member.status for member in fleet.members_of(batch))
        baseline = Baseline(len(fleet.members), outside[Status.COMPLETE], outside[Status.ERRORING])
        state = replace(state, batch=batch, baseline=baseline)
        recheck_after_seconds = until_a_grace_ends(fleet.members_of(batch), snapshot.settings)
        return Decision(state, outcome, dispatch, reason, MESSAGES[reason], recheck_after_seconds)


@dataclass
class Fleet:
    """The members, found by name and counted."""

    members: dict[str, Member]
    count: Counter[Status]
    finished: int
    ceiling: int
    # How many more nodes `max_unavailable` lets a new batch take down.
    room: int
    # Whether failures still slow or stop the rollout.
    cautious: bool

    @staticmethod
    def of(snapshot: Snapshot) -> "Fleet":
        members = {member.name: member for member in snapshot.members}
        size = len(members)
        count = Counter(member.status for member in snapshot.members)
        finished = count[Status.COMPLETE] + count[Status.ERRORING]
        limit = snapshot.settings.max_unavailable
        unavailable = sum(member.unavailable for member in snapshot.members)
        room = size if limit is None else max(0, nodes_in(limit, size) - unavailable)
        progress = finished * 100 // max(1, size)
        mostly_failed = count[Status.ERRORING] > count[Status.COMPLETE]
        cautious = progress < (snapshot.settings.safety_limit or 50) or mostly_failed
        return Fleet(members, count, finished, nodes_in(snapshot.budget, size), room, cautious)

    def members_of(self, batch: list[Entry]) -> list[Member]:
        """Without the nodes that have left."""
        return [self.members[entry.name] for entry in batch if entry.name in self.members]


def nodes_in(budget: Budget, members: int) -> int:
    return budget.value if isinstance(budget, Budget_Count) else max(1, members * budget.value // 100)


def is_at_work(member: Member) -> bool:
    """A node that is blocked while it is out of service may be in the middle of its reboot."""
    return member.status in BUSY or (member.status is Status.BLOCKED and member.unavailable)


def ledger(fleet: Fleet, batch: list[Entry]) -> list[Entry]:
    """The open batch, by name, brought up to date."""
    named = {entry.name for entry in batch}
    marks = [(entry.name, carry(entry.mark, fleet.members.get(entry.name))) for entry in batch]
    marks += [(name, adopt(member)) for name, member in fleet.members.items() if name not in named]
    return [Entry(name, mark) for name, mark in marks if mark is not None]


def carry(mark: Mark, member: Member | None) -> Mark | None:
    """What becomes of an entry. A result outlives its node's departure."""
    if member is not None and is_at_work(member):
        return mark
    if mark is Mark.RETRYING:
        return mark if member is not None and member.resumed and member.status in IDLE else None
    if member is None or member.status is Status.BLOCKED:
        return None if mark is Mark.PENDING else mark
    return RESULTS.get(member.status, mark)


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


def new_batch(fleet: Fleet, size: int) -> list[Entry]:
    """Waiting members first, then unknown ones. One that is out of service already takes no room."""
    batch: list[Entry] = []
    room = fleet.room
    for member in (member for status in IDLE for member in fleet.members.values() if member.status is status):
        if len(batch) == size:
            break
        if not member.unavailable:
            if room == 0:
                continue
            room -= 1
        # Only a pause made it idle, and its failure is scored already.
        has_failed = member.resumed and member.previous is Status.ERRORING
        batch.append(Entry(member.name, Mark.RETRYING if has_failed else Mark.PENDING))
    return batch


def until_a_grace_ends(batch: list[Member], settings: Settings) -> int | None:
    """Seconds until the first missing node of the batch loses its place."""
    ages = [member.age_seconds for member in batch if member.missing and member.age_seconds is not None]
    if not ages or settings.departure_grace_seconds is None:
        return None
    return max(1, settings.departure_grace_seconds - max(ages))
