//go:build linux

package rollgate_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"rollgate.example/rollgate"
	"rollgate.example/rollgate/internal/sidecar"
	"rollgate.example/rollgate/rebaseline"
	"rollgate.example/rollgate/rollgatetest"
)

// script writes a program that stands in for the host.
func script(t *testing.T, body string) string {
	path := filepath.Join(t.TempDir(), "rollgate")
	// A child that another test forks meanwhile would hold the file open for writing, and it could not be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	must(t, os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o755))
	return path
}

// traced is the real host, behind a script that notes its process id and can be told to fail.
type traced struct{ binary, folder string }

func trace(t *testing.T) traced {
	real, err := sidecar.Binary()
	must(t, err)
	folder := t.TempDir()
	body := fmt.Sprintf("test -e %[1]s/broken && echo out of order >&2 && exit 7\necho $$ >%[1]s/pid\nexec %[2]s \"$@\"", folder, real)
	return traced{binary: script(t, body), folder: folder}
}

func (h traced) pid(t *testing.T) int {
	pid, err := strconv.Atoi(strings.TrimSpace(string(read(t, filepath.Join(h.folder, "pid")))))
	must(t, err)
	return pid
}

// running is false for a process that has ended, even if nobody has reaped it.
func running(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !strings.Contains(string(stat), ") Z ")
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened:", what)
		}
	}
}

// transcript collects a log.
type transcript struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (l *transcript) Write(line []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.text.Write(line)
}

func (l *transcript) count(text string) int {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return strings.Count(l.text.String(), text)
}

func (l *transcript) option() rollgate.Option {
	return rollgate.WithLogger(slog.New(slog.NewTextHandler(l, nil)))
}

func wantError(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want an error with %q", err, text)
		}
	}
}

func TestAHostThatCrashesOrHangsIsReplacedAndKeepsItsStore(t *testing.T) {
	t.Parallel()
	host, log := trace(t), new(transcript)
	client := rollgatetest.Start(t, rollgate.WithBinary(host.binary), log.option())
	must(t, observe(t.Context(), t, client, rebaseline.StatusWaiting))

	for i, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP} {
		old := host.pid(t)
		must(t, syscall.Kill(old, signal))
		answer, err := rebaseline.Apply(t.Context(), client, subject(t), rollout("a", rebaseline.StatusInProgress))
		must(t, err)
		equal(t, "revision", answer.Revision, uint64(i+2))
		eventually(t, "the old host is gone", func() bool { return !running(old) })
	}
	for _, text := range []string{"signal: killed", "stopped answering", "level=INFO msg=listening address=unix:@"} {
		equal(t, "logged "+text, log.count(text) > 0, true)
	}

	last := host.pid(t)
	client.Close()
	equal(t, "reaped", syscall.Kill(last, 0), error(syscall.ESRCH))
	equal(t, "stopped in good order", log.count("shutting down"), 1)
	wantError(t, observe(t.Context(), t, client, rebaseline.StatusWaiting), "closed")
}

func TestHealthAndMetricsFollowTheHostThroughAnOutage(t *testing.T) {
	t.Parallel()
	host := trace(t)
	client := rollgatetest.Start(t, rollgate.WithBinary(host.binary))
	request := httptest.NewRequest(http.MethodGet, "/", nil)
	scrape := func() *httptest.ResponseRecorder {
		reply := httptest.NewRecorder()
		client.MetricsHandler().ServeHTTP(reply, request)
		return reply
	}
	must(t, client.Check(request))
	equal(t, "has metrics", strings.Contains(scrape().Body.String(), "rollgate_store_up 1"), true)

	broken := filepath.Join(host.folder, "broken")
	must(t, os.WriteFile(broken, nil, 0o644))
	must(t, syscall.Kill(host.pid(t), syscall.SIGKILL))
	eventually(t, "the check says why", func() bool { return strings.Contains(fmt.Sprint(client.Check(request)), "out of order") })
	equal(t, "status of the metrics", scrape().Code, http.StatusServiceUnavailable)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	wantError(t, observe(ctx, t, client, rebaseline.StatusWaiting), "exit status 7", "out of order")

	must(t, os.Remove(broken))
	must(t, observe(t.Context(), t, client, rebaseline.StatusWaiting))
	must(t, client.Check(request))
}

func TestWithNoStoreNothingIsWrittenAndTheSocketNeedsItsToken(t *testing.T) {
	host, log, folder := trace(t), new(transcript), t.TempDir()
	t.Chdir(folder)
	t.Setenv("TMPDIR", folder)
	t.Setenv("ROLLGATE_STORE", "")
	client, err := rollgate.Start(t.Context(), rollgate.WithBinary(host.binary), log.option(), patient)
	must(t, err)
	defer client.Close()
	for revision := range uint64(2) {
		answer, err := rebaseline.Apply(t.Context(), client, "s", rollout("a", rebaseline.StatusWaiting))
		must(t, err)
		equal(t, "revision", answer.Revision, revision+1)
	}
	equal(t, "warnings", log.count("has no store"), 1)
	files, err := os.ReadDir(folder)
	must(t, err)
	equal(t, "files", len(files), 0)

	arguments := strings.Split(string(read(t, fmt.Sprintf("/proc/%d/cmdline", host.pid(t)))), "\x00")
	_, err = connect(t, arguments[4]).Status(t.Context())
	refused(t, err, rollgate.KindUnauthorized)
}

func TestAnEngineerSeesWhatTheChildDecides(t *testing.T) {
	t.Parallel()
	host, log := trace(t), new(transcript)
	client := rollgatetest.Start(t, rollgate.WithBinary(host.binary), rollgate.WithStore("memory:"), log.option())
	_, err := rebaseline.Step(t.Context(), client, "kernel", "", rollout("a", rebaseline.StatusWaiting))
	must(t, err)

	// Other tests have children too, so `--server child` would not know which is meant.
	eventually(t, "the console is open", func() bool { return log.count("console is open") == 1 })
	log.mutex.Lock()
	console := regexp.MustCompile(`unix:@rollgate-console-\S+`).FindString(log.text.String())
	log.mutex.Unlock()
	eventually(t, "show tells the story", func() bool {
		story, _ := exec.Command(host.binary, "show", "rebaseline", "--subject", "kernel", "--server", console).Output()
		return strings.Contains(string(story), "batch 1 started: a")
	})
	_, err = rebaseline.Decide(t.Context(), connect(t, console), rollout("a", rebaseline.StatusWaiting))
	refused(t, err, rollgate.KindNotFound)
}

// parentVariable makes the test binary a controller that starts this host and waits to be killed.
const parentVariable = "START_TEST_HOST"

func init() {
	if binary := os.Getenv(parentVariable); binary != "" {
		_, err := rollgate.Start(context.Background(), rollgate.WithBinary(binary), rollgate.WithStore("memory:"))
		fmt.Println(err)
		time.Sleep(5 * time.Minute)
		os.Exit(1)
	}
}

func TestTheHostNeverOutlivesItsParent(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ stalled, grandchild bool }{
		"even if it is stalled":         {stalled: true},
		"even behind a script's own id": {grandchild: true},
	} {
		t.Run(name, func(t *testing.T) {
			host := trace(t)
			if c.grandchild {
				host.binary = script(t, host.binary+` "$@"; exit $?`)
			}
			parent := exec.CommandContext(t.Context(), "/proc/self/exe")
			parent.Env = append(sidecar.Environment(), parentVariable+"="+host.binary)
			stdout, err := parent.StdoutPipe()
			must(t, err)
			must(t, parent.Start())
			said, _ := bufio.NewReader(stdout).ReadString('\n')
			equal(t, "error of Start", said, "<nil>\n")

			pid := host.pid(t)
			equal(t, "running", running(pid), true)
			if c.stalled {
				must(t, syscall.Kill(pid, syscall.SIGSTOP))
			}
			must(t, parent.Process.Kill())
			parent.Wait()
			eventually(t, "the host is gone", func() bool { return !running(pid) })
		})
	}
}

func TestStartSaysWhatToDoAboutAHostThatCannotRun(t *testing.T) {
	t.Parallel()
	start := func(ctx context.Context, options ...rollgate.Option) error {
		_, err := rollgate.Start(ctx, append(options, new(transcript).option())...)
		return err
	}
	withScript := func(body string) rollgate.Option { return rollgate.WithBinary(script(t, body)) }
	const version = `test "$1" = --version && echo rollgate 0.1.0 && exit; `

	missing := start(t.Context(), rollgate.WithBinary("no-such-rollgate"))
	wantError(t, missing, "no-such-rollgate", "PATH", "WithBinary")
	equal(t, "is ErrNotFound", errors.Is(missing, exec.ErrNotFound), true)
	for _, said := range []string{"rollgate 0.0.9", "rollgate 2.1.0", "tollgate 0.1.0"} {
		wantError(t, start(t.Context(), withScript("echo "+said)), said, "needs rollgate 0.1", "install")
	}
	released := version + `echo "error: unexpected argument '--supervised' found" >&2; exit 2`
	wantError(t, start(t.Context(), withScript(released)), "too old", "install")

	foreign := script(t, "")
	wantError(t, start(t.Context(), rollgate.WithBinary(trace(t).binary), rollgate.WithStore(foreign)), "is not a Rollgate store")

	ctx, cancel := context.WithCancel(t.Context())
	note := filepath.Join(t.TempDir(), "pid")
	failed, silent := make(chan error), withScript(version+"echo $$ >"+note+".new; mv "+note+".new "+note+"; exec sleep 600")
	go func() { failed <- start(ctx, silent) }()
	eventually(t, "it runs", func() bool { _, err := os.Stat(note); return err == nil })
	cancel()
	equal(t, "is the context's error", errors.Is(<-failed, context.Canceled), true)
	equal(t, "running", running(traced{folder: filepath.Dir(note)}.pid(t)), false)
}
