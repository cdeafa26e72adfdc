//go:build plugins

package rollgate_test

import (
	"net/http"
	"slices"
	"testing"

	"rollgate.example/rollgate"
	"rollgate.example/rollgate/revertgate"
)

func TestAPluginsFailureIsNamedAndNotRepeated(t *testing.T) {
	t.Parallel()
	server := startSidecar(t)
	client := connect(t, server.Address)
	must(t, server.Swap(t.Context(), client, "saboteur", "--set", "team=go"))

	status, err := client.Status(t.Context())
	must(t, err)
	swapped := status.Policies[slices.IndexFunc(status.Policies, func(p rollgate.PolicyStatus) bool { return p.Policy == revertgate.Policy })]
	equal(t, "source", swapped.Version.Source, "saboteur.wasm")
	equal(t, "tunables", swapped.Version.Tunables, []rollgate.Tunable{{Name: "team", Value: "go"}})
	equal(t, "times are known", !swapped.Version.AdmittedAt.IsZero() && !swapped.LastChange.At.IsZero(), true)

	// The saboteur traps at the first age, and stands down inside the window at the second.
	for age, kind := range map[uint32]rollgate.Kind{666_001: rollgate.KindFault, 666_003: rollgate.KindForbidden} {
		snapshot := snapshotOf[revertgate.Snapshot](t, revertgate.Policy, "refusal_is_stored_and_the_drive_stays")
		snapshot.Window.AgeSeconds = age
		p := startProxy(t, server.Address, func(int, int, http.ResponseWriter) bool { return false })
		_, err := revertgate.Apply(t.Context(), connect(t, p.url), subject(t), snapshot)
		equal(t, "names rules", len(refused(t, err, kind).Rules) > 0, kind == rollgate.KindForbidden)
		equal(t, "violations", len(refused(t, err, kind).Violations), len(refused(t, err, kind).Rules))
		equal(t, "attempts", p.attempts(t), 1)
	}
	_, err = revertgate.ReadSubject(t.Context(), client, subject(t))
	refused(t, err, rollgate.KindNotFound)
}
