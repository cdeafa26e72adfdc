package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"rollgate.example/rollgate"
	"rollgate.example/rollgate/supersession"
)

// stage ticks a supervisor for the demo and the tests, over a network that can delay a registration.
type stage struct {
	*supervisor
	server *httptest.Server
	// The decision's reason in each tick since the last release was published.
	reasons []string
	// Holds the next registration back, until deliver.
	delaying bool
	delayed  string
}

func newStage(host *rollgate.Client, pool string, log *log.Logger) *stage {
	s := &stage{server: httptest.NewServer(newGateway())}
	gateway := &gatewayClient{url: s.server.URL, http: &http.Client{Transport: s, Timeout: time.Minute}}
	s.supervisor = &supervisor{pool: pool, host: host, gateway: gateway, log: log, term: 1, now: time.Now}
	return s
}

func (s *stage) close() {
	for _, it := range s.instances {
		it.deleteProcess()
	}
	s.server.Close()
}

func (s *stage) publish(release string) {
	s.log.Printf("> publish %s", release)
	s.desired = supersession.Spec{Release: release, Digest: fmt.Sprintf("%x", sha256.Sum256([]byte(release)))}
	s.reasons = nil
}

// until ticks until done. It fails as soon as the Gateway has a member with no process behind it.
func (s *stage) until(ctx context.Context, done func() bool) error {
	for !done() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
		decision, err := s.tick(ctx)
		if err != nil {
			s.log.Print(err)
		}
		if decision != nil {
			s.reasons = append(s.reasons, decision.Reason)
		}
		for _, it := range s.instances {
			member := s.gateway.member(ctx, it.ID)
			if it.process == nil && (member == supersession.MemberPreparing || member == supersession.MemberActive) {
				return fmt.Errorf("%s is an orphan: its member is %s, and it has no process", it.ID, member)
			}
		}
	}
	return nil
}

// stall publishes a release that never becomes ready, and ticks until its candidate is seen waiting.
func (s *stage) stall(ctx context.Context, release string) error {
	s.publish(release + "-broken")
	return s.until(ctx, func() bool { return s.count("waiting") >= 2 })
}

// delay publishes a release, and ticks until its registration is held back in the network.
func (s *stage) delay(ctx context.Context, release string) error {
	s.publish(release)
	s.delaying = true
	return s.until(ctx, func() bool { return !s.delaying })
}

// settle ticks until nothing is left to do, and a request through the Gateway reaches the desired release.
func (s *stage) settle(ctx context.Context) error {
	err := s.until(ctx, func() bool {
		_, release, _ := send(ctx, s.gateway.http, http.MethodGet, s.server.URL)
		return release == s.desired.Release && len(s.reasons) > 0 && s.reasons[len(s.reasons)-1] == "settled"
	})
	if err == nil {
		s.log.Printf("the gateway answers with %s", s.desired.Release)
	}
	return err
}

// deliver lets the delayed registration reach the Gateway, and returns what nobody waits for any more.
func (s *stage) deliver(ctx context.Context) error {
	_, err := s.gateway.post(ctx, s.delayed)
	return err
}

func (s *stage) count(reason string) (ticks int) {
	for _, it := range s.reasons {
		if it == reason {
			ticks++
		}
	}
	return ticks
}

// RoundTrip is the network between the supervisor and the Gateway.
func (s *stage) RoundTrip(request *http.Request) (*http.Response, error) {
	if s.delaying && strings.HasSuffix(request.URL.Path, "/register") {
		s.delaying, s.delayed = false, request.URL.RequestURI()
		return nil, errors.New("timed out")
	}
	return s.server.Client().Transport.RoundTrip(request)
}
