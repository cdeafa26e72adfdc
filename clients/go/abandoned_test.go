package rollgate_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"rollgate.example/rollgate"
	"rollgate.example/rollgate/rebaseline"
)

// holdingProxy keeps one request back when it is told to. As a buffering proxy does, it forwards
// that request on a connection of its own even if the caller has gone.
type holdingProxy struct {
	url      string
	holdNext atomic.Bool
	// Each held request, as a function that forwards it and returns the sidecar's status.
	held     chan func() int
	requests atomic.Int32
}

// startHoldingProxy calls whileHeld in place of answering the held request.
func startHoldingProxy(t *testing.T, whileHeld func(http.ResponseWriter)) *holdingProxy {
	p := &holdingProxy{held: make(chan func() int, 1)}
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.requests.Add(1)
		if !p.holdNext.Swap(false) {
			forward.ServeHTTP(w, r)
			return
		}
		body, _ := io.ReadAll(r.Body)
		late := r.Clone(t.Context())
		late.Body = io.NopCloser(bytes.NewReader(body))
		p.held <- func() int {
			reply := httptest.NewRecorder()
			forward.ServeHTTP(reply, late)
			return reply.Code
		}
		whileHeld(w)
	}))
	t.Cleanup(server.Close)
	p.url = server.URL
	return p
}

func observe(ctx context.Context, t *testing.T, client *rollgate.Client, status rebaseline.Status) error {
	_, err := rebaseline.Apply(ctx, client, subject(t), rollout("a", status))
	return err
}

func wantStored(t *testing.T, revision uint64, status rebaseline.Status) {
	t.Helper()
	stored, err := rebaseline.ReadSubject(t.Context(), client, subject(t))
	must(t, err)
	equal(t, "revision", stored.Revision, revision)
	equal(t, "stored status", stored.Memory.Previous["a"], status)
}

func TestAnAbandonedApplyNeverCommitsOverALaterOne(t *testing.T) {
	for name, c := range map[string]struct {
		earlier   uint64
		restarted bool
	}{
		"on a new subject":                {},
		"on a subject that it knows":      {earlier: 2},
		"as its first call after a start": {earlier: 2, restarted: true},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, giveUp := context.WithCancel(t.Context())
			p := startHoldingProxy(t, func(http.ResponseWriter) { giveUp(); panic(http.ErrAbortHandler) })
			writer := connect(t, p.url)
			for range c.earlier {
				must(t, observe(t.Context(), t, writer, rebaseline.StatusWaiting))
			}
			if c.restarted {
				writer = connect(t, p.url)
			}

			p.holdNext.Store(true)
			if err := observe(ctx, t, writer, rebaseline.StatusWaiting); !errors.Is(err, context.Canceled) {
				t.Fatalf("got %v, want the call to be given up", err)
			}
			must(t, observe(t.Context(), t, writer, rebaseline.StatusErroring))
			deliver := <-p.held
			equal(t, "status of the abandoned call", deliver(), http.StatusConflict)
			wantStored(t, c.earlier+1, rebaseline.StatusErroring)
		})
	}
}

func TestAnAbandonedApplyThatCommitsFirstHoldsNoLaterOneUp(t *testing.T) {
	ctx, giveUp := context.WithCancel(t.Context())
	p := startHoldingProxy(t, func(http.ResponseWriter) { giveUp(); panic(http.ErrAbortHandler) })
	writer := connect(t, p.url)
	p.holdNext.Store(true)
	equal(t, "given up", observe(ctx, t, writer, rebaseline.StatusWaiting) != nil, true)
	deliver := <-p.held
	equal(t, "status of the abandoned call", deliver(), http.StatusOK)
	must(t, observe(t.Context(), t, writer, rebaseline.StatusErroring))
	wantStored(t, 2, rebaseline.StatusErroring)
}

func TestARetryIsNotCommittedOverWhatCameMeanwhile(t *testing.T) {
	for name, c := range map[string]struct {
		sameClient bool
		status     int
	}{
		"another client, while the attempt hung": {status: http.StatusGatewayTimeout},
		"a later call of the same client":        {sameClient: true, status: http.StatusBadGateway},
	} {
		t.Run(name, func(t *testing.T) {
			var newer atomic.Pointer[rollgate.Client]
			p := startHoldingProxy(t, func(w http.ResponseWriter) {
				if err := observe(t.Context(), t, newer.Load(), rebaseline.StatusErroring); err != nil {
					t.Error(err)
				}
				w.WriteHeader(c.status)
			})
			writer := connect(t, p.url)
			newer.Store(client)
			if c.sameClient {
				newer.Store(writer)
			}
			must(t, observe(t.Context(), t, writer, rebaseline.StatusWaiting))
			p.holdNext.Store(true)
			refused(t, observe(t.Context(), t, writer, rebaseline.StatusWaiting), rollgate.KindConflict)
			wantStored(t, 2, rebaseline.StatusErroring)
			must(t, observe(t.Context(), t, writer, rebaseline.StatusErroring))
		})
	}
}

func TestClientsThatTakeTurnsSeeNoConflict(t *testing.T) {
	p := startHoldingProxy(t, nil)
	first, second := connect(t, p.url), connect(t, address)
	for _, writer := range []*rollgate.Client{first, second, second, first, second, first} {
		must(t, observe(t.Context(), t, writer, rebaseline.StatusWaiting))
	}
	before := p.requests.Load()
	must(t, observe(t.Context(), t, first, rebaseline.StatusInProgress))
	equal(t, "requests once the revision is known", p.requests.Load()-before, 1)
	wantStored(t, 7, rebaseline.StatusInProgress)
}

func TestAResetOrAForgetByAnOperatorIsNoConflict(t *testing.T) {
	must(t, observe(t.Context(), t, client, rebaseline.StatusWaiting))
	must(t, shared.Run(t.Context(), "reset", rebaseline.Policy, "--subject", subject(t)))
	must(t, observe(t.Context(), t, client, rebaseline.StatusInProgress))
	wantStored(t, 3, rebaseline.StatusInProgress)
	must(t, shared.Run(t.Context(), "forget", rebaseline.Policy, "--subject", subject(t)))
	must(t, observe(t.Context(), t, client, rebaseline.StatusWaiting))
}
