package rollgate

import (
	"context"
	"errors"
	"net"
	"testing"
	"time"
)

func TestOnlyAClientWithDefaultRetriesLimitsTheWholeCall(t *testing.T) {
	for want, options := range map[time.Duration][]Option{
		8 * time.Second: {WithToken("token")},
		0:               {WithAttempts(30)},
		time.Minute:     {WithCallTimeout(time.Minute), WithTimeout(time.Second)},
	} {
		if c, _, err := newClient(options); err != nil || c.callTimeout != want {
			t.Errorf("got %+v and %v, want a limit of %v", c, err, want)
		}
	}
}

func TestTheCallTimeoutEndsACallToAHostThatHangs(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	c, err := New(silent.Addr().String(), WithCallTimeout(50*time.Millisecond), WithTimeout(time.Hour))
	if err != nil {
		t.Fatal(err)
	}
	for _, err := range []error{c.Decide(t.Context(), "p", 1, nil), c.Apply(t.Context(), "p", "s", 1, nil), c.Ready(t.Context())} {
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v, want the deadline's error", err)
		}
	}
}
