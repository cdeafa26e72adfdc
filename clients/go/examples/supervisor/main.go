// Supervisor rolls releases over child processes behind a fenced gateway, with the supersession
// policy deciding in a sidecar. Run it with `./dev example-supervisor`.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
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
	server, err := sidecar.Start()
	if err != nil {
		return err
	}
	defer server.Stop()
	client, err := rollgate.New(server.Address)
	if err != nil {
		return err
	}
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
	log.Print("> rollgate swap grace-period.wasm --set grace_ticks=3")
	if err := server.Swap(ctx, client, "grace-period", "--set", "grace_ticks=3"); err != nil {
		return err
	}
	return replaceStuck(ctx, s, "3.0", "3.1")
}

func replaceStuck(ctx context.Context, s *stage, broken, sound string) error {
	if err := s.stall(ctx, broken); err != nil {
		return err
	}
	s.publish(sound)
	return s.settle(ctx)
}
