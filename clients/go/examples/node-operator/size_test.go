//go:build linux

package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"

	"rollgate.example/rollgate/rebaseline"
	"rollgate.example/rollgate/rollgatetest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var fleetSize = flag.Int("fleet", 30_000, "the number of nodes whose memory must fit in one object")

// Half the fleet is done, each node at a time of its own, and a tenth is in the open batch.
func TestALargeFleetsMemoryFitsInOneObject(t *testing.T) {
	f := newFleet(t, 0, Spec{})
	random := rand.New(rand.NewPCG(1, 2))
	snapshot := rebaseline.Snapshot{Budget: rebaseline.Percent(10)}
	for i := range *fleetSize {
		uid := fmt.Sprintf("%08x-%04x-4%03x-%04x-%012x",
			random.Uint32(), random.IntN(1<<16), random.IntN(1<<12), 0x8000|random.IntN(1<<14), random.Int64N(1<<48))
		name := fmt.Sprintf("ip-10-%d-%d-%d.us-west-2.compute.internal/%s", random.IntN(16), random.IntN(256), random.IntN(256), uid)
		member := rebaseline.Member{Name: name, Status: rebaseline.StatusWaiting}
		if i%2 == 0 {
			member.Status, member.AgeSeconds = rebaseline.StatusComplete, new(random.Uint32N(86_400))
		}
		snapshot.Members = append(snapshot.Members, member)
	}
	next, err := rebaseline.Step(t.Context(), rollgatetest.Start(t), "", "", snapshot)
	f.must(err)
	f.equal("open batch", len(next.Answer.Decision.State.Batch), *fleetSize/10)
	t.Logf("%d nodes take %d bytes", *fleetSize, len(next.Memory))

	upgrade := f.upgrade()
	f.must(cluster.Get(t.Context(), client.ObjectKeyFromObject(upgrade), upgrade))
	upgrade.Status.Memory = next.Memory
	f.must(cluster.Status().Update(t.Context(), upgrade))
	f.poll()
	f.equal("stored whole", f.status.Memory == next.Memory, true)
}
