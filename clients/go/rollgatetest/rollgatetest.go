// Package rollgatetest gives a controller's unit tests the real host.
package rollgatetest

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"rollgate.example/rollgate"
)

// patience keeps a busy machine from failing a sound plugin or causing a retry.
const patience = 3 * time.Minute

// Start runs a host until the test ends, with an empty store of its own and its log in the test's.
// The binary is $ROLLGATE_BIN, or else rollgate on the PATH. Options come after these defaults: for example,
// [rollgate.WithPlugins] tests the controller with a team's own plugins. If the host does not start, the test fails.
func Start(t testing.TB, options ...rollgate.Option) *rollgate.Client {
	t.Helper()
	defaults := []rollgate.Option{
		rollgate.WithBinary(os.Getenv("ROLLGATE_BIN")),
		rollgate.WithStore(filepath.Join(t.TempDir(), "rollgate.db")),
		rollgate.WithLogger(slog.New(slog.NewTextHandler(testLog{t}, nil))),
		rollgate.WithTimeout(patience),
		rollgate.WithArguments("--deadline", patience.String()),
	}
	client, err := rollgate.Start(t.Context(), append(defaults, options...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

type testLog struct{ t testing.TB }

func (l testLog) Write(line []byte) (int, error) {
	l.t.Log(strings.TrimSpace(string(line)))
	return len(line), nil
}
