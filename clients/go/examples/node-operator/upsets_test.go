//go:build linux

package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestAHostThatHangsIsReplacedAndTheRolloutGoesOn(t *testing.T) {
	f := newFleet(t, 2, Spec{Budget: 1})
	operator := f.startReplica()
	var hung int
	f.await("a has begun", func() bool { hung = operator.host(); return hung != 0 && f.cordoned() == "a" })
	f.must(syscall.Kill(hung, syscall.SIGSTOP))

	began := time.Now()
	f.agent = succeed
	f.await("a is driven again", func() bool { return f.nodes["a"].Annotations[stageKey] != stages[0] })
	t.Log("the hang cost", time.Since(began))
	f.awaitState("settled")
	f.equal("the hung host", syscall.Kill(hung, 0), syscall.ESRCH)
}

func TestAFailureOutlivesItsNodeAndTheLeaderThatSawIt(t *testing.T) {
	f := newFleet(t, 4, Spec{Budget: 2, FailureThreshold: new(uint32(1))})
	leader := f.startReplica()
	f.awaitCordoned("ab")
	f.startReplica()
	f.agent = only(map[string]string{"a": failed})
	f.awaitFailureSeen("a")

	leader.kill()
	f.removeNode("a")
	var lease coordinationv1.Lease
	lease.Namespace, lease.Name = f.name, "node-operator"
	f.agent = succeed
	f.await("the other replica drives b", func() bool {
		f.must(cluster.Get(t.Context(), client.ObjectKeyFromObject(&lease), &lease))
		// The tests' leases are long, so that a busy machine deposes nobody. This stands for the lease running out.
		if *lease.Spec.LeaseTransitions == 0 {
			lease.Spec.HolderIdentity = nil
			f.must(ignoreOutdated(cluster.Update(t.Context(), &lease)))
		}
		return f.done() == "b"
	})
	f.awaitState("stopped")
	f.equal("done", f.done(), "b")
	f.equal("cordoned", f.cordoned(), "")
}

func TestAPluginInTheFolderDecidesTheNextBatch(t *testing.T) {
	f := newFleet(t, 8, Spec{Budget: 4})
	folder := t.TempDir()
	f.startReplica("-plugins", folder)
	f.awaitCordoned("abcd")

	plugin, err := os.ReadFile("../../../../target/plugins/canary-ramp.wasm")
	f.must(err)
	f.must(os.WriteFile(filepath.Join(folder, "ramp.wasm"), plugin, 0o644))
	f.await("the plugin decides", func() bool {
		// Any event spares the wait for a resync.
		f.patch(f.upgrade(), fmt.Sprintf(`{"metadata": {"annotations": {"poked": "%d"}}}`, time.Now().Unix()))
		return f.status.Plugin == fmt.Sprintf("sha256:%x", sha256.Sum256(plugin))
	})

	// The built-in would fill the budget again. This plugin takes a quarter of the fleet.
	f.agent = only(map[string]string{"a": succeeded, "b": succeeded, "c": succeeded, "d": succeeded})
	f.await("the next batch is at work", func() bool { return f.nodes["f"].Spec.Unschedulable && f.hasSeen("f") })
	f.equal("cordoned", f.cordoned(), "ef")
	f.agent = succeed
	f.awaitState("settled")
}

// laggingCache has the nodes as they once were.
type laggingCache struct {
	client.Reader
	nodes corev1.NodeList
}

func (c *laggingCache) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	c.nodes.DeepCopyInto(list.(*corev1.NodeList))
	return nil
}

func TestACacheThatIsOlderThanTheMemoryIsPassedOver(t *testing.T) {
	f := newFleet(t, 2, Spec{Budget: 1})
	var cache laggingCache
	f.must(cluster.List(t.Context(), &cache.nodes, client.MatchingLabels{poolLabel: f.name}))
	f.agent = only(map[string]string{"a": failed})
	f.startReplica()
	f.awaitState("stuck")

	upgrade := f.upgrade()
	f.must(cluster.Get(t.Context(), client.ObjectKeyFromObject(upgrade), upgrade))
	seen, err := observe(t.Context(), &cache, cluster, upgrade)
	f.must(err)
	f.equal("phase", phaseOf(seen.nodes[0], upgrade), Failed)
}
