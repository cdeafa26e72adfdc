package rollgate_test

import (
	"strings"
	"testing"

	"rollgate.example/rollgate"
	"rollgate.example/rollgate/rebaseline"
)

func TestARefusalNamesItsKindAndField(t *testing.T) {
	sound, remembered := rollout("a", rebaseline.StatusWaiting), rollout("a", rebaseline.StatusWaiting)
	remembered.Members[0].Previous = rebaseline.StatusErroring
	for name, c := range map[string]struct {
		subject, key string
		snapshot     rebaseline.Snapshot
		kind         rollgate.Kind
		field        string
	}{
		"an unknown case":      {"refused", "", rollout("a", "wating"), rollgate.KindMalformed, "members[0].status"},
		"a remembered field":   {"refused", "", remembered, rollgate.KindMalformed, "members[0].previous"},
		"a budget of zero":     {"refused", "", rebaseline.Snapshot{Budget: rebaseline.Count(0)}, rollgate.KindInvalid, "budget"},
		"no budget":            {"refused", "", rebaseline.Snapshot{}, rollgate.KindMalformed, "budget"},
		"a snapshot of 64 MiB": {"refused", "", rollout(strings.Repeat("a", 64<<20), rebaseline.StatusWaiting), rollgate.KindTooLarge, ""},
		"no subject":           {"", "", sound, rollgate.KindMalformed, "subject"},
		"a key with a newline": {"refused", "a\n", sound, rollgate.KindMalformed, "Idempotency-Key"},
		"a key with a margin":  {"refused", " a", sound, rollgate.KindMalformed, "Idempotency-Key"},
		"a long key":           {"refused", strings.Repeat("k", 257), sound, rollgate.KindMalformed, "Idempotency-Key"},
	} {
		t.Run(name, func(t *testing.T) {
			answer, err := rebaseline.Apply(t.Context(), client, c.subject, c.snapshot, rollgate.IdempotencyKey(c.key))
			equal(t, "field", refused(t, err, c.kind).Field, c.field)
			equal(t, "answer", answer, nil)
		})
	}
	_, err := rebaseline.ReadSubject(t.Context(), client, "refused")
	refused(t, err, rollgate.KindNotFound)
}

func TestAnUnknownPolicyIsNotFound(t *testing.T) {
	refused(t, client.Decide(t.Context(), "retention", struct{}{}, new(any)), rollgate.KindNotFound)
}
