package rollgate_test

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"log"
	"os"
	"path/filepath"
	"reflect"
	"sync"
	"testing"
	"time"

	"rollgate.example/rollgate"
	"rollgate.example/rollgate/internal/sidecar"
	"rollgate.example/rollgate/rebaseline"
)

// The sidecar that tests share, each under subjects of its own, and a client of it.
var (
	shared  *sidecar.Sidecar
	address string
	client  *rollgate.Client
)

// patient keeps a busy machine from causing a retry.
var patient = rollgate.WithTimeout(2 * time.Minute)

func TestMain(m *testing.M) {
	server, err := sidecar.Start()
	if err != nil {
		log.Fatal(err)
	}
	defer server.Stop()
	shared, address = server, server.Address
	if client, err = rollgate.New(address, patient); err != nil {
		log.Panic(err)
	}
	m.Run()
}

var subjects sync.Map

// subject names a subject that is this test's alone, even under -count.
func subject(t *testing.T) string {
	name, _ := subjects.LoadOrStore(t, rand.Text())
	return name.(string)
}

func startSidecar(t *testing.T, flags ...string) *sidecar.Sidecar {
	t.Helper()
	server, err := sidecar.Start(flags...)
	must(t, err)
	t.Cleanup(server.Stop)
	return server
}

func connect(t *testing.T, address string, options ...rollgate.Option) *rollgate.Client {
	t.Helper()
	client, err := rollgate.New(address, append([]rollgate.Option{patient}, options...)...)
	must(t, err)
	t.Cleanup(client.Close)
	return client
}

// shortTempDir has room for a socket's name, which t.TempDir may not.
func shortTempDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "rollgate-")
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	return dir
}

func inCheckout(t *testing.T, path string) string {
	t.Helper()
	root, err := sidecar.Checkout()
	must(t, err)
	return filepath.Join(root, path)
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	return content
}

// decode fails on a field that T lacks, and keeps large numbers exact.
func decode[T any](t *testing.T, text []byte) (value T) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	must(t, decoder.Decode(&value))
	return value
}

// rollout has one node in the given status, and room to start it.
func rollout(node string, status rebaseline.Status) rebaseline.Snapshot {
	return rebaseline.Snapshot{Members: []rebaseline.Member{{Name: node, Status: status}}, Budget: rebaseline.Count(1)}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func refused(t *testing.T, err error, kind rollgate.Kind) *rollgate.Error {
	t.Helper()
	var refusal *rollgate.Error
	if !errors.As(err, &refusal) || refusal.Kind != kind || refusal.Message == "" {
		t.Fatalf("got %v, want a refusal as %s", err, kind)
	}
	return refusal
}
