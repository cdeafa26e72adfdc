package rollgate_test

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"

	"rollgate.example/rollgate"
	"rollgate.example/rollgate/rebaseline"
	"rollgate.example/rollgate/revertgate"
	"rollgate.example/rollgate/supersession"
)

// fixture is one of the model-labelled cases.
type fixture struct {
	Name, Policy, Why string
	Snapshot          json.RawMessage
	Expect            any
	ExpectEffects     any                     `json:"expect_effects"`
	ExpectInvalid     *struct{ Field string } `json:"expect_invalid"`
	// A guard case brings its own decision, which no route takes.
	Decision    any
	ExpectGuard string `json:"expect_guard"`
}

func TestEveryDecisionCasePassesThroughTheTypedCalls(t *testing.T) {
	policies := map[string]func(*testing.T, fixture){
		supersession.Policy: runner(supersession.Decide),
		rebaseline.Policy:   runner(rebaseline.Decide),
		revertgate.Policy:   runner(revertgate.Decide),
	}
	for _, folder := range []string{"cases", "effects"} {
		paths, err := filepath.Glob(inCheckout(t, "fixtures/"+folder+"/*.json"))
		must(t, err)
		ran := map[string]int{}
		for _, path := range paths {
			for _, c := range decode[[]fixture](t, read(t, path)) {
				if c.ExpectGuard == "" {
					ran[c.Policy]++
					t.Run(folder+"/"+c.Policy+"/"+c.Name, func(t *testing.T) { policies[c.Policy](t, c) })
				}
			}
		}
		equal(t, "policies in fixtures/"+folder, len(ran), len(policies))
		t.Logf("fixtures/%s: %v", folder, ran)
	}
}

func runner[S, A any](decide func(context.Context, *rollgate.Client, S) (*A, error)) func(*testing.T, fixture) {
	return func(t *testing.T, c fixture) {
		t.Log(c.Why)
		answer, err := decide(t.Context(), client, decode[S](t, c.Snapshot))
		if c.ExpectInvalid != nil {
			equal(t, "field", refused(t, err, rollgate.KindInvalid).Field, c.ExpectInvalid.Field)
			return
		}
		must(t, err)
		text, err := json.Marshal(answer)
		must(t, err)
		got := decode[map[string]any](t, text)
		match(t, "decision", got["decision"], c.Expect)
		if c.ExpectEffects != nil {
			match(t, "effects", got["effects"], c.ExpectEffects)
		}

		// A case lists only some keys. This shows that the types lose none, on the way in or out.
		var untyped json.RawMessage
		must(t, client.Decide(t.Context(), c.Policy, c.Snapshot, &untyped))
		match(t, "answer", got, decode[any](t, untyped))
	}
}

// match is the rule of case files: an object in the keys listed, an array in full, anything else exactly.
func match(t *testing.T, path string, got, want any) {
	t.Helper()
	switch {
	case object(want) != nil && object(got) != nil:
		for key, field := range object(want) {
			match(t, path+"."+key, object(got)[key], field)
		}
	case len(list(want)) > 0 && len(list(want)) == len(list(got)):
		for i, element := range list(want) {
			match(t, fmt.Sprintf("%s[%d]", path, i), list(got)[i], element)
		}
	default:
		equal(t, path, got, want)
	}
}
