// Package sidecar finds the checkout's binary and plugins, and runs `rollgate serve` on an address
// for the tests that need one. Other tests use the package rollgatetest.
package sidecar

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"rollgate.example/rollgate"
)

// patience is generous, because a debug build on a busy machine is slow to compile a plugin.
const patience = 3 * time.Minute

// Sidecar is a running server with a store of its own.
type Sidecar struct {
	Address string
	binary  string
	dir     string
	server  *exec.Cmd
}

// Start returns once the server listens: on a free port of loopback, unless the flags have --listen.
func Start(flags ...string) (*Sidecar, error) {
	binary, err := Binary()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "rollgate-")
	if err != nil {
		return nil, err
	}
	if !slices.Contains(flags, "--listen") {
		flags = append(flags, "--listen", "127.0.0.1:0")
	}
	s := &Sidecar{binary: binary, dir: dir}
	s.server = s.command(context.Background(), append([]string{"serve"}, flags...)...)
	log, err := s.server.StderrPipe()
	if err == nil {
		err = s.server.Start()
	}
	if err != nil {
		os.RemoveAll(dir)
		return nil, err
	}
	defer time.AfterFunc(patience, func() { s.server.Process.Kill() }).Stop()
	var said strings.Builder
	for lines := bufio.NewScanner(log); lines.Scan(); {
		var line struct{ Message, Address string }
		if json.Unmarshal(lines.Bytes(), &line) == nil && line.Message == "listening" {
			s.Address = line.Address
			go io.Copy(io.Discard, log) // With a full pipe, the server would drop its log.
			return s, nil
		}
		fmt.Fprintln(&said, lines.Text())
	}
	s.Stop()
	return nil, fmt.Errorf("%s serve never listened:\n%s", binary, &said)
}

// Stop kills the server and removes its store.
func (s *Sidecar) Stop() {
	s.server.Process.Kill()
	s.server.Wait()
	os.RemoveAll(s.dir)
}

// Run runs a command of rollgate on the server's store.
func (s *Sidecar) Run(ctx context.Context, arguments ...string) error {
	if said, err := s.command(ctx, arguments...).CombinedOutput(); err != nil {
		return fmt.Errorf("rollgate %s: %w\n%s", arguments[0], err, said)
	}
	return nil
}

// Swap runs `rollgate swap` on a plugin of target/plugins, and waits until the server has followed.
func (s *Sidecar) Swap(ctx context.Context, client *rollgate.Client, plugin string, flags ...string) error {
	path, err := Plugin(plugin)
	if err != nil {
		return err
	}
	if err := s.Run(ctx, append([]string{"swap", path}, flags...)...); err != nil {
		return err
	}
	return AwaitPlugin(ctx, client, path)
}

// AwaitPlugin returns once the plugin in this file decides.
func AwaitPlugin(ctx context.Context, client *rollgate.Client, path string) error {
	wasm, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256(wasm))
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for ; ; time.Sleep(50 * time.Millisecond) {
		status, err := client.Status(ctx)
		if err != nil {
			return fmt.Errorf("waiting for the sidecar to run %s: %w", path, err)
		}
		if slices.ContainsFunc(status.Policies, func(p rollgate.PolicyStatus) bool { return p.Active == digest }) {
			return nil
		}
	}
}

func (s *Sidecar) command(ctx context.Context, arguments ...string) *exec.Cmd {
	// On a busy machine, a sound plugin can miss the default deadline.
	arguments = append(arguments, "--store", filepath.Join(s.dir, "rollgate.db"), "--deadline", patience.String())
	command := exec.CommandContext(ctx, s.binary, arguments...)
	command.Env = Environment()
	dieWithParent(command)
	return command
}

// Environment leaves out the developer's own store, token and limits.
func Environment() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "ROLLGATE_") })
}
