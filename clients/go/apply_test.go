package rollgate_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"rollgate.example/rollgate"
	"rollgate.example/rollgate/rebaseline"
	"rollgate.example/rollgate/revertgate"
	"rollgate.example/rollgate/supersession"
)

func stream[S any](t *testing.T, policy string) (snapshots []S) {
	for line := range bytes.Lines(read(t, inCheckout(t, "fixtures/streams/"+policy+".jsonl"))) {
		snapshots = append(snapshots, decode[S](t, line))
	}
	return snapshots
}

// memoryOf fails on a field that M lacks.
func memoryOf[M any](t *testing.T, policy string) M {
	var stored struct{ Memory json.RawMessage }
	must(t, client.Subject(t.Context(), policy, subject(t), &stored))
	return decode[M](t, stored.Memory)
}

func TestApplyRemembersBlockedTicks(t *testing.T) {
	var last *supersession.Answer
	for i, snapshot := range stream[supersession.Snapshot](t, supersession.Policy)[:5] {
		var err error
		last, err = supersession.Apply(t.Context(), client, subject(t), snapshot)
		must(t, err)
		equal(t, "revision", last.Revision, uint64(i+1))
	}
	equal(t, "effects", last.Effects, []supersession.Effect{{Kind: supersession.EffectEndTerm, Term: 1, Cause: supersession.EndCauseStuck}})

	stored, err := supersession.ReadSubject(t.Context(), client, subject(t))
	must(t, err)
	memory := supersession.Memory{BlockedTicks: map[string]uint32{"i-1": 2}, Phases: stored.Memory.Phases}
	equal(t, "subject", *stored, supersession.Subject{Revision: 5, Memory: memory, Answer: *last})
	equal(t, "memory", memoryOf[supersession.Memory](t, supersession.Policy), memory)
}

func TestApplyCountsAFailureUnderChurn(t *testing.T) {
	var last *rebaseline.Answer
	for _, snapshot := range stream[rebaseline.Snapshot](t, rebaseline.Policy) {
		var err error
		last, err = rebaseline.Apply(t.Context(), client, subject(t), snapshot)
		must(t, err)
	}
	stored, err := rebaseline.ReadSubject(t.Context(), client, subject(t))
	must(t, err)
	compartment := stored.Memory.Compartments[rebaseline.DefaultCompartment]
	equal(t, "stopped", compartment.State.Stopped, true)
	equal(t, "outcome", compartment.LastOutcome, &rebaseline.Outcome{Succeeded: 1, Failed: 1})
	equal(t, "memory", memoryOf[rebaseline.Memory](t, rebaseline.Policy), stored.Memory)
	equal(t, "last answer", stored.Answer, rebaseline.CompartmentsAnswer{
		Plugin:   last.Plugin,
		Revision: last.Revision,
		Compartments: map[string]rebaseline.CompartmentAnswer{"default": {
			Decision: last.Decision, Effects: last.Effects, Ceiling: last.Ceiling, Progress: last.Progress, MayDrive: last.MayDrive,
		}},
	})
}

func TestApplyKeepsTheLastAnswerOfARevertGate(t *testing.T) {
	for _, snapshot := range stream[revertgate.Snapshot](t, revertgate.Policy) {
		decided, err := revertgate.Decide(t.Context(), client, snapshot)
		must(t, err)
		applied, err := revertgate.Apply(t.Context(), client, subject(t), snapshot)
		must(t, err)
		equal(t, "effects", applied.Effects, decided.Effects)
		stored, err := revertgate.ReadSubject(t.Context(), client, subject(t))
		must(t, err)
		equal(t, "subject", *stored, revertgate.Subject{Revision: applied.Revision, Answer: *applied})
	}
}

func TestAStaleRevisionIsAConflictAndStoresNothing(t *testing.T) {
	apply := func(status rebaseline.Status, revision uint64) error {
		_, err := rebaseline.Apply(t.Context(), client, subject(t), rollout("a", status), rollgate.IfRevision(revision))
		return err
	}
	must(t, apply(rebaseline.StatusWaiting, 0))
	refused(t, apply(rebaseline.StatusErroring, 0), rollgate.KindConflict)
	must(t, apply(rebaseline.StatusInProgress, 1))
	refused(t, apply(rebaseline.StatusErroring, 1), rollgate.KindConflict)

	stored, err := rebaseline.ReadSubject(t.Context(), client, subject(t))
	must(t, err)
	equal(t, "revision", stored.Revision, 2)
	equal(t, "previous", stored.Memory.Previous["a"], rebaseline.StatusInProgress)
}

func TestCompartmentsAreStoredTogetherOrNotAtAll(t *testing.T) {
	zones := map[string]rebaseline.Snapshot{"east": rollout("a", rebaseline.StatusWaiting), "west": rollout("b", rebaseline.StatusWaiting)}
	answer, err := rebaseline.ApplyCompartments(t.Context(), client, subject(t), zones, rollgate.IfRevision(0))
	must(t, err)
	for zone, node := range map[string]string{"east": "a", "west": "b"} {
		equal(t, zone, answer.Compartments[zone].Effects, []rebaseline.Effect{{Kind: rebaseline.EffectDispatch, Nodes: []string{node}}})
	}

	zones["east"], zones["west"] = rollout("a", rebaseline.StatusComplete), rebaseline.Snapshot{Budget: rebaseline.Count(0)}
	_, err = rebaseline.ApplyCompartments(t.Context(), client, subject(t), zones)
	if field := refused(t, err, rollgate.KindInvalid).Field; !strings.Contains(field, "west") {
		t.Errorf("the field %q does not name the compartment", field)
	}
	stored, err := rebaseline.ReadSubject(t.Context(), client, subject(t))
	must(t, err)
	equal(t, "last answer", stored.Answer, *answer)
	equal(t, "previous", stored.Memory.Previous["a"], rebaseline.StatusWaiting)
}

func TestAKeyGetsItsFirstAnswerAndNoOtherSnapshot(t *testing.T) {
	key, snapshot := rollgate.IdempotencyKey("tick 1 é"), rollout("a", rebaseline.StatusWaiting)
	first, err := rebaseline.Apply(t.Context(), client, subject(t), snapshot, key)
	must(t, err)
	other, err := rebaseline.Apply(t.Context(), client, subject(t), snapshot)
	must(t, err)
	equal(t, "revision of a call with no key", other.Revision, 2)

	again, err := rebaseline.Apply(t.Context(), client, subject(t), snapshot, key)
	must(t, err)
	equal(t, "answer", again, first)
	_, err = rebaseline.Apply(t.Context(), client, subject(t), rollout("b", rebaseline.StatusWaiting), key)
	refused(t, err, rollgate.KindConflict)
}

func TestASubjectMayHaveAnyName(t *testing.T) {
	names := []string{"team/pool", "team%2Fpool", ".", "..", "a b?c#d", "池"}
	for _, name := range names {
		_, err := rebaseline.Apply(t.Context(), client, name, rollout(name, rebaseline.StatusWaiting))
		must(t, err)
	}
	for _, name := range names {
		stored, err := rebaseline.ReadSubject(t.Context(), client, name)
		must(t, err)
		equal(t, name, stored.Memory.Previous, map[string]rebaseline.Status{name: rebaseline.StatusWaiting})
	}
}
