package main

import (
	"context"
	"errors"
	"log"
	"strings"
	"testing"
	"time"

	"rollgate.example/rollgate"
	"rollgate.example/rollgate/internal/sidecar"
	"rollgate.example/rollgate/rollgatetest"
	"rollgate.example/rollgate/supersession"
)

func TestMain(m *testing.M) {
	serveIfChild()
	m.Run()
}

func start(t *testing.T) (context.Context, *stage) {
	binary, err := sidecar.Binary()
	must(t, err)
	client := rollgatetest.Start(t, rollgate.WithBinary(binary))
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	var transcript strings.Builder
	s := newStage(client, t.Name(), log.New(&transcript, "", 0))
	t.Cleanup(func() {
		cancel()
		s.close()
		t.Log("\n", &transcript)
	})
	return ctx, s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantGone checks that an instance is retired, that its child has been reaped, and what the Gateway keeps of it.
func wantGone(t *testing.T, s *stage, it *instance, child *process, member supersession.Member) {
	t.Helper()
	if it.Phase != supersession.PhaseRetired || child.command.ProcessState == nil {
		t.Errorf("%s is %s, and its process is %v", it.ID, it.Phase, child.command.ProcessState)
	}
	if got := s.gateway.member(t.Context(), it.ID); got != member {
		t.Errorf("the member of %s is %s, want %s", it.ID, got, member)
	}
}

func TestAStuckCandidateIsRetiredAndTheSoundReleaseServes(t *testing.T) {
	ctx, s := start(t)
	must(t, s.stall(ctx, "1.0"))
	stuck, child := s.instances[0], s.instances[0].process

	s.publish("1.1")
	must(t, s.settle(ctx))
	wantGone(t, s, stuck, child, supersession.MemberNotFound)
	if len(s.instances) != 2 || s.instances[1].Phase != supersession.PhaseServing || s.term != 1 {
		t.Errorf("%d instances in term %d, want the second one serving in term 1", len(s.instances), s.term)
	}
}

func TestTheOldReleaseServesUntilASoundOneReplacesIt(t *testing.T) {
	ctx, s := start(t)
	s.publish("1.0")
	must(t, s.settle(ctx))
	old, child := s.instances[0], s.instances[0].process

	must(t, s.stall(ctx, "1.1"))
	if _, release, err := send(ctx, s.gateway.http, "GET", s.server.URL); release != "1.0" {
		t.Errorf("beside a stuck candidate the gateway answers %q, %v", release, err)
	}
	s.publish("1.2")
	must(t, s.settle(ctx))
	wantGone(t, s, old, child, supersession.MemberRetired)
}

func TestARegistrationThatLandsInItsTermIsRetiredBeforeItsProcess(t *testing.T) {
	ctx, s := start(t)
	must(t, s.delay(ctx, "1.0"))
	late, child := s.instances[0], s.instances[0].process

	s.publish("1.1")
	must(t, s.until(ctx, func() bool { return s.count("registration_unresolved") == 2 }))
	must(t, s.deliver(ctx))
	must(t, s.settle(ctx))
	wantGone(t, s, late, child, supersession.MemberRetired)
	if s.term != 1 {
		t.Errorf("term %d, although the registration was settled in term 1", s.term)
	}
}

func TestARegistrationThatLandsAfterItsTermIsFenced(t *testing.T) {
	ctx, s := start(t)
	must(t, s.delay(ctx, "1.0"))
	late, child := s.instances[0], s.instances[0].process

	s.publish("1.1")
	must(t, s.until(ctx, func() bool { return late.process == nil }))
	if err := s.deliver(ctx); !errors.Is(err, rollgate.ErrFenced) {
		t.Fatalf("once the process is deleted, the registration gets %v", err)
	}
	must(t, s.settle(ctx))
	wantGone(t, s, late, child, supersession.MemberNotFound)
}

func TestACandidateThatMissesItsDeadlineIsRetired(t *testing.T) {
	ctx, s := start(t)
	now := time.Now()
	s.now = func() time.Time { return now }
	must(t, s.stall(ctx, "1.0"))
	slow, child := s.instances[0], s.instances[0].process

	now = now.Add(progressDeadlineSeconds*time.Second - time.Minute)
	decision, err := s.tick(ctx)
	must(t, err)
	if due := decision.RecheckAfterSeconds; due == nil || *due != 60 || slow.Phase == supersession.PhaseFailedPreparing {
		t.Fatalf("a minute before its deadline, %s is %s and the decision is %+v", slow.ID, slow.Phase, decision)
	}
	now = now.Add(time.Minute)
	must(t, s.until(ctx, func() bool { return slow.Phase == supersession.PhaseRetired }))
	wantGone(t, s, slow, child, supersession.MemberNotFound)
}

func TestACandidateWhoseProcessDiedIsRetiredAsUnfit(t *testing.T) {
	ctx, s := start(t)
	must(t, s.stall(ctx, "1.0"))
	dead, child := s.instances[0], s.instances[0].process
	child.stop()
	must(t, s.until(ctx, func() bool { return dead.Phase == supersession.PhaseRetired }))
	wantGone(t, s, dead, child, supersession.MemberNotFound)
}

func TestADeposedSupervisorDoesNotStandAgain(t *testing.T) {
	ctx, s := start(t)
	s.publish("1.0")
	_, err := s.gateway.announce(ctx, 5)
	must(t, err)
	_, err = s.tick(ctx)
	must(t, err)
	if _, err := s.tick(ctx); !errors.Is(err, errDeposed) || s.term != 1 || len(s.instances) != 0 {
		t.Errorf("got %v, with %d instances in term %d", err, len(s.instances), s.term)
	}
}

// The other tests rely on this check.
func TestDeletingUnderAnOpenRegistrationIsSeenAsAnOrphan(t *testing.T) {
	ctx, s := start(t)
	must(t, s.delay(ctx, "1.0"))
	s.instances[0].deleteProcess()
	must(t, s.deliver(ctx))
	if err := s.settle(ctx); err == nil || !strings.Contains(err.Error(), "i-1 is an orphan") {
		t.Errorf("got %v", err)
	}
}

func TestAChildEndsWhenItsSupervisorsPipeCloses(t *testing.T) {
	child, err := startProcess("1.0")
	must(t, err)
	must(t, child.lifeline.Close())
	defer time.AfterFunc(2*time.Minute, func() { child.command.Process.Kill() }).Stop()
	<-child.exited
	if !child.command.ProcessState.Success() {
		t.Errorf("it ended with %v", child.command.ProcessState)
	}
}
