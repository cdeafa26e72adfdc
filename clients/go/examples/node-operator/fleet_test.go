//go:build linux

package main

import (
	"crypto/rand"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const patience = 3 * time.Minute

// fleet is one test's pool and upgrade, and plays the nodes' agents. The nodes are called a, b, c and so on.
type fleet struct {
	*testing.T
	name string
	// The result of a node's stage, or "" while it is still at work. It may change between two waits.
	agent func(node, stage string) string

	// As of the last poll.
	nodes  map[string]*corev1.Node
	status Status
	// The most nodes that were ever cordoned at once.
	peak int
}

func succeed(_, _ string) string { return succeeded }
func hold(_, _ string) string    { return "" }

// only makes an agent of each node's result for every stage. Nodes that are not named stay at work.
func only(results map[string]string) func(node, stage string) string {
	return func(node, _ string) string { return results[node] }
}

func newFleet(t *testing.T, size int, spec Spec) *fleet {
	t.Parallel()
	f := &fleet{T: t, name: strings.ToLower(rand.Text()), agent: hold}
	namespace := corev1.Namespace{}
	namespace.Name = f.name
	f.must(cluster.Create(t.Context(), &namespace))
	for i := range size {
		f.addNode(string(rune('a' + i)))
	}
	upgrade := f.upgrade()
	upgrade.Spec = spec
	upgrade.Spec.Pool, upgrade.Spec.Version = f.name, "1"
	f.must(cluster.Create(t.Context(), upgrade))
	return f
}

func (f *fleet) upgrade() *NodeUpgrade {
	var upgrade NodeUpgrade
	upgrade.Namespace, upgrade.Name = f.name, "kernel"
	return &upgrade
}

func (f *fleet) node(name string) *corev1.Node {
	var node corev1.Node
	node.Name = f.name + "-" + name
	return &node
}

func (f *fleet) addNode(name string) {
	node := f.node(name)
	node.Labels = map[string]string{poolLabel: f.name}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	f.must(cluster.Create(f.Context(), node))
}

func (f *fleet) removeNode(name string) { f.must(cluster.Delete(f.Context(), f.node(name))) }

func (f *fleet) setReady(name string, ready corev1.ConditionStatus) {
	patch := fmt.Appendf(nil, `{"status": {"conditions": [{"type": "Ready", "status": %q}]}}`, ready)
	f.must(cluster.Status().Patch(f.Context(), f.node(name), client.RawPatch(types.MergePatchType, patch)))
}

func (f *fleet) patch(object client.Object, json string) {
	f.must(cluster.Patch(f.Context(), object, client.RawPatch(types.MergePatchType, []byte(json))))
}

func (f *fleet) setSpec(json string) { f.patch(f.upgrade(), `{"spec": `+json+`}`) }

// poll reads the upgrade and then the nodes, and lets each agent answer.
func (f *fleet) poll() {
	upgrade := f.upgrade()
	f.must(cluster.Get(f.Context(), client.ObjectKeyFromObject(upgrade), upgrade))
	seen, err := listPool(f.Context(), cluster, f.name)
	f.must(err)
	f.status, f.nodes = upgrade.Status, map[string]*corev1.Node{}
	for _, node := range seen.nodes {
		name, stage := strings.TrimPrefix(node.Name, f.name+"-"), node.Annotations[stageKey]
		f.nodes[name] = node
		if node.Spec.Unschedulable && node.Annotations[resultKey] == "" {
			if result := f.agent(name, stage); result != "" {
				node.Annotations[resultKey] = result
				f.must(ignoreOutdated(cluster.Update(f.Context(), node)))
			}
		}
	}
	f.peak = max(f.peak, len(f.cordoned()))
}

func (f *fleet) await(what string, holds func() bool) {
	f.Helper()
	deadline := time.Now().Add(patience)
	for f.poll(); !holds(); f.poll() {
		if time.Now().After(deadline) {
			f.Fatalf("gave up waiting until %s: cordoned %q, done %q, status %+v", what, f.cordoned(), f.done(), f.status)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func (f *fleet) awaitState(state string) {
	f.Helper()
	f.await("it is "+state, func() bool { return f.status.State == state })
}

func (f *fleet) awaitCordoned(names string) {
	f.Helper()
	f.await("the cordoned nodes are "+names, func() bool { return f.cordoned() == names })
}

// hasSeen says whether the stored memory has taken in the node's last change.
func (f *fleet) hasSeen(name string) bool {
	version, err := strconv.ParseUint(f.nodes[name].ResourceVersion, 10, 64)
	f.must(err)
	return f.status.Observed >= version
}

func (f *fleet) awaitFailureSeen(name string) {
	f.Helper()
	f.await("the failure is stored", func() bool { return f.nodes[name].Annotations[resultKey] == failed && f.hasSeen(name) })
}

// those joins the names of the nodes that match, as in "ab".
func (f *fleet) those(matches func(*corev1.Node) bool) (names string) {
	for name := 'a'; name <= 'z'; name++ {
		if node := f.nodes[string(name)]; node != nil && matches(node) {
			names += string(name)
		}
	}
	return names
}

func (f *fleet) cordoned() string {
	return f.those(func(node *corev1.Node) bool { return node.Spec.Unschedulable })
}

func (f *fleet) done() string {
	return f.those(func(node *corev1.Node) bool { return node.Annotations[stageKey] == lastStage })
}

func (f *fleet) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fleet) equal(what string, got, want any) {
	f.Helper()
	if !reflect.DeepEqual(got, want) {
		f.Errorf("%s: got %v, want %v", what, got, want)
	}
}
