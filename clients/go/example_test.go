package rollgate_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"rollgate.example/rollgate"
	"rollgate.example/rollgate/rebaseline"
)

// The sidecar remembers the open batch, so a failure stops the rollout before the next node starts.
func Example_apply() {
	ctx := context.Background()

	// Node a waits, then fails.
	for _, a := range []rebaseline.Status{rebaseline.StatusWaiting, rebaseline.StatusErroring} {
		answer, err := rebaseline.Apply(ctx, client, "kernel-6.9", rebaseline.Snapshot{
			Members:  []rebaseline.Member{{Name: "a", Status: a}, {Name: "b", Status: rebaseline.StatusWaiting}},
			Budget:   rebaseline.Count(1),
			Settings: rebaseline.Settings{FailureThreshold: rollgate.Ptr[uint32](1), SafetyLimit: rollgate.Ptr[uint32](100)},
		})
		if err != nil {
			log.Print(err) // Perform nothing, and observe again in the next tick.
			continue
		}
		err = rebaseline.Execute(answer.Effects, func(effect rebaseline.Effect) error {
			if effect.Kind != rebaseline.EffectDispatch {
				return errors.New("unknown effect")
			}
			fmt.Println("start", effect.Nodes) // Your API calls go here.
			return nil
		})
		if err != nil {
			log.Print(err)
		}
		fmt.Println("revision", answer.Revision, "stopped", answer.Decision.State.Stopped)
	}
	// Output:
	// start [a]
	// revision 1 stopped false
	// revision 2 stopped true
}

// Of two writers that read the same revision, only the first commits.
func ExampleIfRevision() {
	ctx := context.Background()

	var refusal *rollgate.Error
	var revision uint64 // Zero stands for a new subject.
	if stored, err := rebaseline.ReadSubject(ctx, client, "driver-550"); err == nil {
		revision = stored.Revision
	} else if !errors.As(err, &refusal) || refusal.Kind != rollgate.KindNotFound {
		log.Print(err)
		return
	}

	observed := rebaseline.Snapshot{
		Members: []rebaseline.Member{{Name: "a", Status: rebaseline.StatusWaiting}},
		Budget:  rebaseline.Percent(25),
	}
	for _, writer := range []string{"first", "second"} {
		answer, err := rebaseline.Apply(ctx, client, "driver-550", observed, rollgate.IfRevision(revision))
		switch {
		case err == nil:
			fmt.Println(writer, "commits revision", answer.Revision)
		case errors.As(err, &refusal) && refusal.Kind == rollgate.KindConflict:
			fmt.Println(writer, "must read and observe again")
		default:
			log.Print(err)
		}
	}
	// Output:
	// first commits revision 1
	// second must read and observe again
}
