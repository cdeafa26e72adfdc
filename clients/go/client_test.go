package rollgate_test

import (
	"os"
	"path/filepath"
	"testing"

	"rollgate.example/rollgate"
	"rollgate.example/rollgate/rebaseline"
)

func TestATokenOpensASidecarOnAUnixSocket(t *testing.T) {
	dir := shortTempDir(t)
	socket, tokenFile := filepath.Join(dir, "socket"), filepath.Join(dir, "token")
	must(t, os.WriteFile(tokenFile, []byte("sesame\n"), 0o600))
	startSidecar(t, "--listen", "unix:"+socket, "--token-file", tokenFile)
	snapshot := rollout("a", rebaseline.StatusWaiting)

	for _, address := range []string{"unix:" + socket, "unix://" + socket} {
		answer, err := rebaseline.Decide(t.Context(), connect(t, address, rollgate.WithToken(string(read(t, tokenFile)))), snapshot)
		must(t, err)
		equal(t, "dispatch", answer.Decision.Dispatch, []string{"a"})
	}
	for _, token := range []string{"", "barley"} {
		_, err := rebaseline.Decide(t.Context(), connect(t, "unix:"+socket, rollgate.WithToken(token)), snapshot)
		refused(t, err, rollgate.KindUnauthorized)
	}
}

func TestStatusNamesThePluginThatAnswers(t *testing.T) {
	answer, err := rebaseline.Decide(t.Context(), client, rollout("a", rebaseline.StatusWaiting))
	must(t, err)
	status, err := connect(t, "http://"+address+"/").Status(t.Context())
	must(t, err)
	active := map[string]string{}
	for _, policy := range status.Policies {
		active[policy.Policy] = policy.Active
	}
	equal(t, "active plugin", active[rebaseline.Policy], answer.Plugin)
}

func TestNewRefusesWhatCouldNeverWork(t *testing.T) {
	for _, address := range []string{"", "localhost", "unix:", "unix://", "/run/rollgate.sock", "ftp://localhost", "http://", "http://localhost?a"} {
		if _, err := rollgate.New(address); err == nil {
			t.Errorf("the address %q was accepted", address)
		}
	}
	for name, option := range map[string]rollgate.Option{
		"no attempt":           rollgate.WithAttempts(0),
		"no time":              rollgate.WithTimeout(0),
		"an option of Start":   rollgate.WithStore("rollgate.db"),
		"a token of two lines": rollgate.WithToken("a\nb"),
	} {
		if _, err := rollgate.New(address, option); err == nil {
			t.Errorf("%s was accepted", name)
		}
	}
}
