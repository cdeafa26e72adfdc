//go:build linux

package main

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestABadPackageTakesDownOneNodeOfTen(t *testing.T) {
	f := newFleet(t, 10, Spec{Budget: 1})
	f.agent = func(_, _ string) string { return failed }
	f.startReplica()
	f.awaitState("stuck")
	f.equal("cordoned", f.cordoned(), "a")
	f.equal("reason", f.status.Reason, "unavailable_limit")
}

func TestANodeThatDoesNotReturnFromItsRebootHoldsTheOthersBack(t *testing.T) {
	f := newFleet(t, 6, Spec{Budget: 1})
	f.agent = func(node, stage string) string {
		if stage != "reboot" {
			return succeeded
		}
		f.setReady(node, corev1.ConditionUnknown)
		return ""
	}
	f.startReplica()
	f.await("the loss is stored", func() bool { return !isReady(f.nodes["a"]) && f.hasSeen("a") })
	f.equal("reason", f.status.Reason, "batch_open")
	f.equal("cordoned", f.cordoned(), "a")

	f.agent = succeed
	f.setReady("a", corev1.ConditionTrue)
	f.awaitState("settled")
	f.equal("peak", f.peak, 1)
}

func TestEachNodeGoesThroughEveryStage(t *testing.T) {
	f := newFleet(t, 3, Spec{Budget: 2})
	asked := map[string]string{}
	f.agent = func(node, stage string) string {
		asked[node] += stage + " "
		return succeeded
	}
	f.startReplica()
	f.awaitState("settled")
	const all = "download install reboot "
	f.equal("stages", asked, map[string]string{"a": all, "b": all, "c": all})
	f.equal("done", f.done(), "abc")
	f.equal("cordoned", f.cordoned(), "")
	f.equal("progress", f.status.Progress, uint64(100))
}

func TestANodeThatCrashesOnceCompletes(t *testing.T) {
	f := newFleet(t, 2, Spec{Budget: 1, Retries: 1, FailureThreshold: new(uint32(2))})
	f.agent = func(node, stage string) string {
		if stage == "install" && f.nodes[node].Annotations[retriesKey] == "0" && node == "a" {
			return failed
		}
		return succeeded
	}
	f.startReplica()
	f.awaitState("settled")
	f.equal("done", f.done(), "ab")
	f.equal("retries", f.nodes["a"].Annotations[retriesKey], "1")
	f.equal("peak", f.peak, 1)
}

func TestAFailureCountsOnceAcrossAPause(t *testing.T) {
	f := newFleet(t, 3, Spec{Budget: 1, FailureThreshold: new(uint32(2))})
	f.agent = only(map[string]string{"a": failed})
	f.startReplica()
	f.awaitState("stuck")
	f.setSpec(`{"paused": true}`)
	f.await("the failure is forgiven", func() bool { return f.nodes["a"].Annotations[resultKey] == forgiven })

	f.agent = hold
	f.setSpec(`{"paused": false}`)
	f.await("a is tried again", func() bool { return f.nodes["a"].Annotations[retriesKey] == "1" && f.hasSeen("a") })
	f.agent = only(map[string]string{"a": failed})
	f.awaitFailureSeen("a")
	f.equal("state", f.status.State, "stuck")
}

func TestAFailureFromBeforeTheAdoptionStopsTheRollout(t *testing.T) {
	f := newFleet(t, 10, Spec{Budget: 2, FailureThreshold: new(uint32(1))})
	f.poll()
	upgrade := f.upgrade()
	f.must(cluster.Get(t.Context(), client.ObjectKeyFromObject(upgrade), upgrade))
	for _, node := range []*corev1.Node{f.nodes["a"], f.nodes["b"]} {
		advance(node, upgrade.Spec)
		f.must(cluster.Update(t.Context(), node))
	}
	upgrade.Status = Status{Version: "1", OldBatch: &OldBatch{Nodes: []string{f.node("a").Name, f.node("b").Name}}}
	f.must(cluster.Status().Update(t.Context(), upgrade))
	f.agent = only(map[string]string{"a": failed, "b": succeeded})
	f.poll()

	f.startReplica()
	f.awaitState("stopped")
	f.equal("cordoned", f.cordoned(), "a")
	f.equal("done", f.done(), "b")
}

// failFirstOfTwo leaves a failed, b at work, and c waiting.
func failFirstOfTwo(t *testing.T) *fleet {
	f := newFleet(t, 3, Spec{Budget: 2, FailureThreshold: new(uint32(1))})
	f.startReplica()
	f.awaitCordoned("ab")
	f.agent = only(map[string]string{"a": failed})
	f.awaitFailureSeen("a")
	return f
}

func TestANewVersionIsNotStoppedByADepartedNodesFailure(t *testing.T) {
	f := failFirstOfTwo(t)
	f.removeNode("a")
	f.setSpec(`{"version": "2"}`)
	f.await("b begins again", func() bool { return f.nodes["b"].Annotations[versionKey] == "2" })
	f.agent = succeed
	f.awaitState("settled")
	f.equal("done", f.done(), "bc")
}

func TestAFailureStandsWhenAnotherMachineTakesTheNameUntilAReset(t *testing.T) {
	f := failFirstOfTwo(t)
	f.removeNode("a")
	f.addNode("a")
	f.agent = succeed
	f.awaitState("stopped")
	f.equal("done", f.done(), "b")
	f.equal("cordoned", f.cordoned(), "")

	f.setSpec(`{"resets": 1}`)
	f.awaitState("settled")
	f.equal("done", f.done(), "abc")
}

func TestABudgetOfZeroMeansOneNode(t *testing.T) {
	f := newFleet(t, 2, Spec{Budget: 0})
	f.agent = succeed
	f.startReplica()
	f.awaitState("settled")
	f.equal("done", f.done(), "ab")
	f.equal("peak", f.peak, 1)
}
