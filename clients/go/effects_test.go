package rollgate_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"rollgate.example/rollgate"
	"rollgate.example/rollgate/rebaseline"
	"rollgate.example/rollgate/revertgate"
	"rollgate.example/rollgate/supersession"
)

var errTimeout = errors.New("timed out")

// branch is what an executor performs when one effect ends in an error.
type branch struct {
	failing string
	err     error
	want    string
}

func checkBranches[E fmt.Stringer](t *testing.T, effects []E, execute func([]E, func(E) error) error, branches []branch) {
	t.Helper()
	original := slices.Clone(effects)
	for _, b := range branches {
		var performed []string
		err := execute(effects, func(effect E) error {
			performed = append(performed, effect.String())
			if effect.String() == b.failing {
				return fmt.Errorf("wrapped: %w", b.err)
			}
			return nil
		})
		what := fmt.Sprintf("after %q ends in %v", b.failing, b.err)
		equal(t, what, strings.Join(performed, ", "), b.want)
		if !errors.Is(err, b.err) {
			t.Errorf("%s: Execute returned %v", what, err)
		}
		equal(t, "the caller's effects", effects, original)
	}
}

func snapshotOf[S any](t *testing.T, policy, name string) (snapshot S) {
	t.Helper()
	for _, c := range decode[[]fixture](t, read(t, inCheckout(t, "fixtures/effects/"+policy+".json"))) {
		if c.Name == name {
			return decode[S](t, c.Snapshot)
		}
	}
	t.Fatalf("%s has no effects case %s", policy, name)
	return snapshot
}

func TestSupersessionTakesOneBranchOfARegistration(t *testing.T) {
	snapshot := snapshotOf[supersession.Snapshot](t, supersession.Policy, "attempt_is_recorded_before_the_call")
	second := snapshot.Instances[0]
	second.ID = "b"
	snapshot.Instances = append(snapshot.Instances, second)
	answer, err := supersession.Decide(t.Context(), client, snapshot)
	must(t, err)

	const b = "record_attempt b, register b, adopt b"
	checkBranches(t, answer.Effects, supersession.Execute, []branch{
		{"", nil, "record_attempt a, register a, adopt a, " + b},
		{"register a", rollgate.ErrRejected, "record_attempt a, register a, record_reply a, " + b},
		{"register a", errTimeout, "record_attempt a, register a, " + b},
		{"register a", rollgate.ErrFenced, "record_attempt a, register a, end_term"},
		{"record_attempt a", errTimeout, "record_attempt a, " + b},
		{"record_attempt a", rollgate.ErrRejected, "record_attempt a, " + b},
	})
}

func TestSupersessionEndsTheTermLastAndOnce(t *testing.T) {
	snapshot := snapshotOf[supersession.Snapshot](t, supersession.Policy, "counts_first_and_the_term_last")
	answer, err := supersession.Decide(t.Context(), client, snapshot)
	must(t, err)

	const all = "store_blocked_ticks a, write_phase b, end_term"
	checkBranches(t, answer.Effects, supersession.Execute, []branch{
		{"", nil, all},
		{"store_blocked_ticks a", errTimeout, all},
		{"store_blocked_ticks a", rollgate.ErrFenced, "store_blocked_ticks a, end_term"},
		{"end_term", rollgate.ErrFenced, all},
	})

	var last supersession.Effect
	supersession.Execute(answer.Effects, func(effect supersession.Effect) error {
		last = effect
		return rollgate.ErrFenced
	})
	equal(t, "after a fence", last, supersession.Effect{Kind: supersession.EffectEndTerm, Term: snapshot.Term})
}

func TestRebaselineDispatchesOnlyWhatIsStored(t *testing.T) {
	answer, err := rebaseline.Decide(t.Context(), client, rollout("a", rebaseline.StatusWaiting))
	must(t, err)
	checkBranches(t, answer.Effects, rebaseline.Execute, []branch{
		{"", nil, "store_state, dispatch"},
		{"store_state", errTimeout, "store_state"},
		{"dispatch", errTimeout, "store_state, dispatch"},
	})
}

func TestRevertGateLeavesOnlyWhenToldOrFenced(t *testing.T) {
	for name, branches := range map[string][]branch{
		"a_send_waits_for_the_lease_check": {
			{"", nil, "store, send"},
			{"store", errTimeout, "store"},
			{"store", rollgate.ErrFenced, "store, abort"},
			{"send", rollgate.ErrRejected, "store, send"},
			{"send", rollgate.ErrFenced, "store, send, abort"},
		},
		"an_outcome_is_stored_before_leaving": {
			{"", nil, "store, stand_down"},
			{"store", errTimeout, "store"},
			{"stand_down", rollgate.ErrFenced, "store, stand_down"},
		},
		"abort_still_stores_the_refusal": {
			{"abort", rollgate.ErrFenced, "store, abort"},
		},
	} {
		answer, err := revertgate.Decide(t.Context(), client, snapshotOf[revertgate.Snapshot](t, revertgate.Policy, name))
		must(t, err)
		checkBranches(t, answer.Effects, revertgate.Execute, branches)
	}
}
