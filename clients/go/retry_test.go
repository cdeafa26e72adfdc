package rollgate_test

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"testing"
	"time"

	"rollgate.example/rollgate"
	"rollgate.example/rollgate/rebaseline"
)

// proxy passes every call to a sidecar, and lets a test spoil the reply.
type proxy struct {
	url   string
	mutex sync.Mutex
	keys  []string
}

// startProxy calls spoil once the sidecar has answered, with the attempt's number from 1. It says whether it replied itself.
func startProxy(t *testing.T, address string, spoil func(attempt, status int, w http.ResponseWriter) bool) *proxy {
	p := new(proxy)
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	forward.Transport = &http.Transport{DisableKeepAlives: true}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p.mutex.Lock()
		p.keys = append(p.keys, r.Header.Get("Idempotency-Key"))
		attempt := len(p.keys)
		p.mutex.Unlock()

		reply := httptest.NewRecorder()
		forward.ServeHTTP(reply, r)
		if !spoil(attempt, reply.Code, w) {
			maps.Copy(w.Header(), reply.Header())
			w.WriteHeader(reply.Code)
			reply.Body.WriteTo(w)
		}
	}))
	t.Cleanup(server.Close)
	p.url = server.URL
	return p
}

// attempts counts the calls that came, and checks that all had one key.
func (p *proxy) attempts(t *testing.T) int {
	t.Helper()
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if keys := slices.Compact(slices.Clone(p.keys)); len(keys) != 1 || keys[0] == "" {
		t.Errorf("the attempts had the keys %q", p.keys)
	}
	return len(p.keys)
}

func applyOnce(ctx context.Context, t *testing.T, address string, options ...rollgate.Option) (*rebaseline.Answer, error) {
	return rebaseline.Apply(ctx, connect(t, address, options...), subject(t), rollout("a", rebaseline.StatusWaiting), rollgate.IfRevision(0))
}

func TestAnApplyWhoseRepliesAreLostIsStoredOnce(t *testing.T) {
	t.Parallel()
	p := startProxy(t, address, func(attempt, _ int, w http.ResponseWriter) bool {
		switch attempt {
		case 1:
			panic(http.ErrAbortHandler)
		case 2:
			w.Header().Set("Content-Length", "100")
			w.Write([]byte(`{"plugin":`))
		case 3:
			http.Error(w, "upstream timed out", http.StatusGatewayTimeout)
		}
		return attempt <= 3
	})
	answer, err := applyOnce(t.Context(), t, p.url)
	must(t, err)
	equal(t, "attempts", p.attempts(t), 4)
	equal(t, "dispatch", answer.Decision.Dispatch, []string{"a"})
	stored, err := rebaseline.ReadSubject(t.Context(), client, subject(t))
	must(t, err)
	equal(t, "revisions", [2]uint64{answer.Revision, stored.Revision}, [2]uint64{1, 1})
}

func TestAnAttemptThatTimesOutIsRepeated(t *testing.T) {
	t.Parallel()
	p := startProxy(t, address, func(attempt, _ int, _ http.ResponseWriter) bool {
		if attempt == 1 {
			<-t.Context().Done()
		}
		return false
	})
	answer, err := applyOnce(t.Context(), t, p.url, rollgate.WithTimeout(2*time.Second), rollgate.WithAttempts(30))
	must(t, err)
	equal(t, "repeated", p.attempts(t) > 1, true)
	equal(t, "revision", answer.Revision, 1)
}

func TestAFullSidecarIsTriedAgain(t *testing.T) {
	t.Parallel()
	server := startSidecar(t, "--max-connections", "1", "--read-timeout", "10m")
	occupant, err := net.Dial("tcp", server.Address)
	must(t, err)
	defer occupant.Close()

	p := startProxy(t, server.Address, func(_, status int, _ http.ResponseWriter) bool {
		if status == http.StatusServiceUnavailable {
			occupant.Close()
		}
		return false
	})
	answer, err := applyOnce(t.Context(), t, p.url, rollgate.WithAttempts(30))
	must(t, err)
	equal(t, "repeated", p.attempts(t) > 1, true)
	equal(t, "revision", answer.Revision, 1)
}

func TestARefusalIsNotRepeated(t *testing.T) {
	t.Parallel()
	_, err := applyOnce(t.Context(), t, address)
	must(t, err)
	p := startProxy(t, address, func(int, int, http.ResponseWriter) bool { return false })
	_, err = applyOnce(t.Context(), t, p.url)
	refused(t, err, rollgate.KindConflict)
	equal(t, "attempts", p.attempts(t), 1)
}

func TestSilenceEndsAfterTheLastAttemptAndIsNoRefusal(t *testing.T) {
	t.Parallel()
	p := startProxy(t, address, func(int, int, http.ResponseWriter) bool { panic(http.ErrAbortHandler) })
	_, err := applyOnce(t.Context(), t, p.url, rollgate.WithAttempts(2))
	if err == nil || errors.As(err, new(*rollgate.Error)) {
		t.Errorf("got %v, want an error that is no refusal", err)
	}
	equal(t, "attempts", p.attempts(t), 2)
}

func TestACancelledContextEndsTheAttempts(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	p := startProxy(t, address, func(int, int, http.ResponseWriter) bool {
		cancel()
		panic(http.ErrAbortHandler)
	})
	if _, err := applyOnce(ctx, t, p.url); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
	equal(t, "attempts", p.attempts(t), 1)
}

// With a cause, the transport's own error is never context.Canceled.
func TestAnEndedContextIsNamedWhateverTheTransportReports(t *testing.T) {
	t.Parallel()
	for _, attempts := range []int{1, 4} {
		cause := errors.New("lease lost")
		ctx, cancel := context.WithCancelCause(t.Context())
		p := startProxy(t, address, func(int, int, http.ResponseWriter) bool {
			cancel(cause)
			<-t.Context().Done()
			return true
		})
		if _, err := applyOnce(ctx, t, p.url, rollgate.WithAttempts(attempts)); !errors.Is(err, context.Canceled) || !errors.Is(err, cause) {
			t.Errorf("with %d attempts, got %v, want the context's error and its cause", attempts, err)
		}
		equal(t, "attempts", p.attempts(t), 1)
	}
}

func TestARedirectIsNotFollowed(t *testing.T) {
	t.Parallel()
	p := startProxy(t, address, func(_, _ int, w http.ResponseWriter) bool {
		w.Header().Set("Location", "/v1/status")
		w.WriteHeader(http.StatusFound)
		return true
	})
	if answer, err := applyOnce(t.Context(), t, p.url); err == nil {
		t.Errorf("got the answer %+v", answer)
	}
	equal(t, "attempts", p.attempts(t), 1)
}
