// Supervisor rolls releases over child processes behind a fenced gateway, with the supersession
// policy deciding in a host that it starts. Run it with `./dev example-supervisor`.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"rollgate.example/rollgate"
	"rollgate.example/rollgate/internal/sidecar"
)

func main() {
	serveIfChild()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := demo(ctx, log.New(os.Stdout, "", 0)); err != nil {
		log.Fatal(err)
	}
}

func demo(ctx context.Context, log *log.Logger) error {
	ctx, cancel := context.WithTimeout(ctx, 8*time.Minute)
	defer cancel()
	binary, err := sidecar.Binary()
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp("", "supervisor-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	client, err := rollgate.Start(ctx,
		rollgate.WithBinary(binary),
		rollgate.WithStore(filepath.Join(folder, "rollgate.db")),
		rollgate.WithPlugins(folder),
		// A debug build on a busy machine can miss the default deadline.
		rollgate.WithArguments("--deadline", "1m"),
		rollgate.WithLogger(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))),
	)
	if err != nil {
		return err
	}
	defer client.Close()
	s := newStage(client, "web", log)
	defer s.close()

	log.Print("# A release that never becomes ready is replaced")
	if err := replaceStuck(ctx, s, "1.0", "1.1"); err != nil {
		return err
	}

	log.Print("\n# A delayed registration leaves no orphan")
	if err := s.delay(ctx, "2.0"); err != nil {
		return err
	}
	s.publish("2.1")
	if err := s.settle(ctx); err != nil {
		return err
	}
	late := s.deliver(ctx)
	if !errors.Is(late, rollgate.ErrFenced) {
		return fmt.Errorf("the gateway did not fence the late registration: %v", late)
	}
	log.Printf("the registration of 2.0 arrives at last, and is %v", late)

	log.Print("\n# Another plugin gives a grace period, and nothing restarts")
	log.Print("> copy grace-period.wasm into the plugin folder, with grace_ticks=3")
	if err := install(ctx, client, folder, "grace-period", "grace_ticks=3"); err != nil {
		return err
	}
	return replaceStuck(ctx, s, "3.0", "3.1")
}

// install puts a plugin and its setting into the host's folder, and waits until it has passed the gate.
func install(ctx context.Context, client *rollgate.Client, folder, plugin, setting string) error {
	path, err := sidecar.Plugin(plugin)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(folder, plugin+".set"), []byte(setting), 0o644); err != nil {
		return err
	}
	if err := os.Symlink(path, filepath.Join(folder, plugin+".wasm")); err != nil {
		return err
	}
	return sidecar.AwaitPlugin(ctx, client, path)
}

func replaceStuck(ctx context.Context, s *stage, broken, sound string) error {
	if err := s.stall(ctx, broken); err != nil {
		return err
	}
	s.publish(sound)
	return s.settle(ctx)
}
