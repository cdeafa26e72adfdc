package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"time"

	"rollgate.example/rollgate"
	"rollgate.example/rollgate/supersession"
)

// A candidate that makes no progress for this long is retired, and another is tried.
const progressDeadlineSeconds = 600

var errDeposed = errors.New("another supervisor leads")

// supervisor keeps one instance of the desired release serving. Its term and records are in memory:
// a controller that restarts or has replicas keeps them in a database.
type supervisor struct {
	pool      string
	host      *rollgate.Client
	gateway   *gatewayClient
	log       *log.Logger
	desired   supersession.Spec
	term      uint64
	fence     uint64
	instances []*instance
	// Set once the Gateway has shown a higher term. Standing again at once would only depose that leader in turn.
	deposed bool
	now     func() time.Time
}

type instance struct {
	supersession.Instance
	process *process
	// The Gateway's error reply to the latest registration, until it is recorded.
	reply *supersession.Reply
}

// tick observes, asks for a decision and performs it. The decision is nil if none came.
func (s *supervisor) tick(ctx context.Context) (*supersession.Decision, error) {
	if s.deposed {
		return nil, errDeposed
	}
	answer, err := supersession.Apply(ctx, s.host, s.pool, s.observe(ctx))
	if err != nil {
		return nil, err
	}
	for _, verdict := range answer.Decision.Verdicts {
		if verdict.Action == supersession.ActionWait {
			s.log.Printf("%s waits: %s", verdict.ID, verdict.Reason)
		}
	}
	err = supersession.Execute(answer.Effects, func(effect supersession.Effect) error {
		return s.perform(ctx, effect)
	})
	return &answer.Decision, errors.Join(err, s.handOver(ctx))
}

func (s *supervisor) observe(ctx context.Context) supersession.Snapshot {
	// The fence comes first, because a "not found" that is older than it proves nothing.
	if fence, err := s.gateway.announce(ctx, s.term); err == nil {
		s.fence = fence
	}
	snapshot := supersession.Snapshot{
		Settings: supersession.Settings{
			MaxBlockedTicks:         rollgate.Ptr[uint32](3),
			ProgressDeadlineSeconds: rollgate.Ptr[uint32](progressDeadlineSeconds),
		},
		Now:      s.now(),
		Desired:  s.desired,
		Capacity: 2,
		Term:     s.term,
		Fence:    s.fence,
	}
	for _, it := range s.instances {
		if it.Phase != supersession.PhaseRetired {
			it.Member = s.gateway.member(ctx, it.ID)
			it.Resources = it.process.resources(ctx)
			if it.process.hasExited() {
				it.Unfit = "process_exited"
			}
			snapshot.Instances = append(snapshot.Instances, it.Instance)
		}
	}
	return snapshot
}

func (s *supervisor) perform(ctx context.Context, effect supersession.Effect) (err error) {
	if effect.Term != s.term {
		return rollgate.ErrFenced
	}
	switch effect.Kind {
	case supersession.EffectPlan:
		s.plan(effect.Spec)
		return nil
	case supersession.EffectEndTerm:
		s.endTerm(effect.Cause)
		return nil
	}

	i := slices.IndexFunc(s.instances, func(it *instance) bool { return it.ID == effect.ID && it.Phase == effect.Phase })
	if i < 0 {
		return fmt.Errorf("no longer %s", effect.Phase)
	}
	switch it := s.instances[i]; effect.Kind {
	case supersession.EffectCreateResources:
		if it.process == nil {
			it.process, err = startProcess(effect.Spec.Release)
		}
	case supersession.EffectRecordAttempt:
		it.Attempts = append(it.Attempts, supersession.Attempt{Term: effect.Term})
	case supersession.EffectRegister:
		it.reply, err = s.gateway.register(ctx, effect.Term, it.ID, it.process.url)
	case supersession.EffectRecordReply:
		it.Attempts[len(it.Attempts)-1].Reply = it.reply
	case supersession.EffectAdopt:
		it.Registered, it.Attempts = true, nil
		s.move(it, supersession.PhasePreparing, "adopted")
	case supersession.EffectValidate:
		if it.process.resources(ctx) != supersession.ResourcesReady {
			err = errors.New("not ready")
		}
	case supersession.EffectAdmit:
		err = s.gateway.change(ctx, effect.Term, it.ID, "admit")
	case supersession.EffectClaimRetirement:
		err = s.gateway.change(ctx, effect.Term, it.ID, "claim")
	case supersession.EffectDeleteResources:
		it.deleteProcess()
	case supersession.EffectReportGone:
		err = s.gateway.change(ctx, effect.Term, it.ID, "gone")
	case supersession.EffectWritePhase:
		s.move(it, effect.To, effect.Reason)
	default:
		err = errors.New("unknown effect")
	}
	return err
}

func (s *supervisor) endTerm(cause supersession.EndCause) {
	if cause == supersession.EndCauseDeposed {
		s.deposed = true
		s.log.Printf("term %d is over: %v", s.term, errDeposed)
		return
	}
	s.term++ // With replicas, this is an election.
	s.log.Printf("term %d begins", s.term)
}

// plan records an instance unless the spec already serves. The policy says only that there is room for one.
func (s *supervisor) plan(spec supersession.Spec) {
	if slices.ContainsFunc(s.instances, func(it *instance) bool { return it.Phase == supersession.PhaseServing && it.Spec == spec }) {
		return
	}
	it := &instance{Instance: supersession.Instance{ID: fmt.Sprintf("i-%d", len(s.instances)+1), Spec: spec}}
	s.instances = append(s.instances, it)
	s.move(it, supersession.PhasePending, "planned")
}

// handOver lets an admitted instance replace the one that served. All that follows admission is the controller's.
func (s *supervisor) handOver(ctx context.Context) error {
	i := slices.IndexFunc(s.instances, func(it *instance) bool { return it.Phase == supersession.PhaseAdmitted })
	if i < 0 || s.deposed {
		return nil
	}
	for _, old := range s.instances {
		if old.Phase == supersession.PhaseServing {
			if err := s.gateway.change(ctx, s.term, old.ID, "drain"); err != nil {
				return err
			}
			old.deleteProcess()
			s.move(old, supersession.PhaseRetired, "replaced")
		}
	}
	s.move(s.instances[i], supersession.PhaseServing, "handed_over")
	return nil
}

func (s *supervisor) move(it *instance, to supersession.Phase, reason string) {
	it.Phase = to
	s.log.Printf("%s (%s) is %s: %s", it.ID, it.Spec.Release, to, reason)
}

func (it *instance) deleteProcess() {
	if it.process != nil {
		it.process.stop()
		it.process = nil
	}
}
