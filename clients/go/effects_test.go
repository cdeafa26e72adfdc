package rollgate_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"

	"rollgate.example/rollgate"
	"rollgate.example/rollgate/rebaseline"
	"rollgate.example/rollgate/revertgate"
	"rollgate.example/rollgate/supersession"
)

// branchCase is one snapshot of the fixture that the Rust executor is tested with too.
type branchCase struct {
	Name, Policy, Why string
	Body              json.RawMessage
	// What is performed when the effect At ends so, and all others succeed.
	Runs []struct {
		At, Ending string
		Performed  []string
	}
}

var endings = map[string]error{"failed": errors.New("timed out"), "rejected": rollgate.ErrRejected, "fenced": rollgate.ErrFenced}

func TestEveryRunOfTheSharedFixtureTakesItsBranch(t *testing.T) {
	policies := map[string]func(*testing.T, branchCase){
		supersession.Policy: checkBranches(supersession.Execute, func(e *supersession.Effect) { e.Branch = nil }),
		rebaseline.Policy:   checkBranches(rebaseline.Execute, func(e *rebaseline.Effect) { e.Branch = nil }),
		revertgate.Policy:   checkBranches(revertgate.Execute, func(e *revertgate.Effect) { e.Branch = nil }),
	}
	seen := map[string]bool{}
	for _, c := range decode[[]branchCase](t, read(t, inCheckout(t, "fixtures/effects/branches/branches.json"))) {
		seen[c.Policy] = true
		t.Run(c.Policy+"/"+c.Name, func(t *testing.T) { policies[c.Policy](t, c) })
	}
	equal(t, "policies in the fixture", len(seen), len(policies))
}

func checkBranches[E fmt.Stringer](execute func([]E, func(E) error) error, dropBranch func(*E)) func(*testing.T, branchCase) {
	return func(t *testing.T, c branchCase) {
		sent := effectsOf[E](t, c.Policy, c.Body)
		bare := slices.Clone(sent)
		for i := range bare {
			dropBranch(&bare[i])
		}
		checkRuns(t, c, "by the wire alone", effectsOf[anyEffect](t, c.Policy, c.Body), executeAny)
		checkRuns(t, c, "typed", sent, execute)
		checkRuns(t, c, "without branches", bare, execute)
	}
}

// anyEffect stands for an effect of a policy that the client has never heard of.
type anyEffect struct {
	Kind, ID string
	Branch   *rollgate.Branch[anyEffect]
}

func (e anyEffect) String() string {
	return supersession.Effect{Kind: supersession.EffectKind(e.Kind), ID: e.ID}.String()
}

func executeAny(effects []anyEffect, perform func(anyEffect) error) error {
	return rollgate.Execute(effects, func(e anyEffect) *rollgate.Branch[anyEffect] { return e.Branch }, perform)
}

func effectsOf[E any](t *testing.T, policy string, snapshot json.RawMessage) []E {
	var answer struct{ Effects []E }
	must(t, client.Decide(t.Context(), policy, snapshot, &answer))
	return answer.Effects
}

func checkRuns[E fmt.Stringer](t *testing.T, c branchCase, how string, effects []E, execute func([]E, func(E) error) error) {
	original := slices.Clone(effects)
	for _, run := range c.Runs {
		var performed []string
		err := execute(effects, func(effect E) error {
			performed = append(performed, effect.String())
			if effect.String() == run.At {
				return fmt.Errorf("wrapped: %w", endings[run.Ending])
			}
			return nil
		})
		what := fmt.Sprintf("%s, after %q is %s", how, run.At, run.Ending)
		equal(t, what, performed, run.Performed)
		if !errors.Is(err, endings[run.Ending]) {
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

func TestAFencedSupervisorEndsItsTermAsDeposed(t *testing.T) {
	snapshot := snapshotOf[supersession.Snapshot](t, supersession.Policy, "counts_first_and_the_term_last")
	answer, err := supersession.Decide(t.Context(), client, snapshot)
	must(t, err)
	var last supersession.Effect
	supersession.Execute(answer.Effects, func(effect supersession.Effect) error {
		last = effect
		return rollgate.ErrFenced
	})
	want := supersession.Effect{Kind: supersession.EffectEndTerm, Term: snapshot.Term, Cause: supersession.EndCauseDeposed}
	equal(t, "after a fence", last, want)
}
