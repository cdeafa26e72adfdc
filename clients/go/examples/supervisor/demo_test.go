//go:build plugins

package main

import (
	"log"
	"strings"
	"testing"
)

func TestASwappedPluginChangesTheRunningSupervisor(t *testing.T) {
	var transcript strings.Builder
	err := demo(t.Context(), log.New(&transcript, "", 0))
	t.Log("\n", &transcript)
	must(t, err)

	before, after, _ := strings.Cut(transcript.String(), "> copy grace-period.wasm")
	if strings.Contains(before, "grace_period") || !strings.Contains(before, "i-1 (1.0-broken) is retired") {
		t.Error("the built-in plugin did not retire the stuck candidate at once")
	}
	want := strings.Repeat("i-5 waits: grace_period\n", 3) + "i-5 (3.0-broken) is failed_preparing: release_superseded\n"
	if !strings.Contains(after, "> publish 3.1\n"+want) {
		t.Errorf("after the swap, want\n%s", want)
	}
	if !strings.HasSuffix(after, "the gateway answers with 3.1\n") {
		t.Error("the last release does not serve")
	}
}
