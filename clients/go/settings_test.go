package rollgate_test

import (
	"testing"

	"rollgate.example/rollgate"
	"rollgate.example/rollgate/supersession"
)

func TestOnlyANilSettingTakesTheDefault(t *testing.T) {
	candidate := supersession.Instance{
		ID:           "a",
		Phase:        supersession.PhaseCreating,
		Spec:         supersession.Spec{Release: "1", Digest: "1"},
		Member:       supersession.MemberNotFound,
		Resources:    supersession.ResourcesReady,
		Attempts:     []supersession.Attempt{{Term: 1, Reply: &supersession.Reply{Status: 409, Code: "POOL_VALIDATION"}}},
		BlockedTicks: 100,
	}
	for reason, settings := range map[string]supersession.Settings{
		"retiring":                {},
		"registration_stuck":      {DefinitiveRefusals: []string{}},
		"registration_unresolved": {DefinitiveRefusals: []string{}, MaxBlockedTicks: rollgate.Ptr[uint32](0)},
	} {
		answer, err := supersession.Decide(t.Context(), client, supersession.Snapshot{
			Settings:  settings,
			Desired:   supersession.Spec{Release: "2", Digest: "2"},
			Capacity:  1,
			Term:      1,
			Fence:     1,
			Instances: []supersession.Instance{candidate},
		})
		must(t, err)
		equal(t, "reason", answer.Decision.Reason, reason)
	}
}
