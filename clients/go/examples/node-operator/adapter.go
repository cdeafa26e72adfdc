package main

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"rollgate.example/rollgate"
	"rollgate.example/rollgate/rebaseline"
)

// Gate is all the code that touches Rollgate. It translates, and chooses no node.
type Gate struct{ *rollgate.Client }

// StartGate runs the host as a child. With no folder of plugins, the built-in policy decides.
func StartGate(ctx context.Context, binary, plugins string) (Gate, error) {
	options := []rollgate.Option{rollgate.WithBinary(binary)}
	if plugins != "" {
		options = append(options, rollgate.WithPlugins(plugins))
	}
	client, err := rollgate.Start(ctx, options...)
	return Gate{client}, err
}

var statuses = map[Phase]rebaseline.Status{
	Pending:     rebaseline.StatusWaiting,
	Upgrading:   rebaseline.StatusInProgress,
	Unreachable: rebaseline.StatusBlocked,
	Failed:      rebaseline.StatusErroring,
	Paused:      rebaseline.StatusPaused,
	Done:        rebaseline.StatusComplete,
}

// memberName has the UID, so that a replacement machine inherits no result.
func memberName(node *corev1.Node) string { return node.Name + "/" + string(node.UID) }

// unavailable reports the operator's own cordon, and never false: nil lets running and failed nodes count.
func unavailable(node *corev1.Node) *bool {
	if !isCordonedByUs(node) {
		return nil
	}
	return rollgate.Ptr(true)
}

func snapshotOf(upgrade *NodeUpgrade, nodes []*corev1.Node) rebaseline.Snapshot {
	budget := rebaseline.Count(max(upgrade.Spec.Budget, 1))
	snapshot := rebaseline.Snapshot{
		Budget:     budget,
		Generation: &upgrade.Status.Versions,
		Settings: rebaseline.Settings{
			MaxUnavailable:   &budget,
			FailureThreshold: upgrade.Spec.FailureThreshold,
			SafetyLimit:      rollgate.Ptr[uint32](100),
		},
	}
	for _, node := range nodes {
		snapshot.Members = append(snapshot.Members, rebaseline.Member{
			Name:        memberName(node),
			Status:      statuses[phaseOf(node, upgrade)],
			Unavailable: unavailable(node),
			Labels:      rollgate.LabelsOf(map[string]string{"zone": node.Labels[corev1.LabelTopologyZone]}),
		})
	}
	return snapshot
}

// Decide updates the upgrade's status. Once that is stored, the nodes that it returns may be driven.
func (g Gate) Decide(ctx context.Context, upgrade *NodeUpgrade, nodes []*corev1.Node) (drive []*corev1.Node, requeue time.Duration, err error) {
	status, subject := &upgrade.Status, upgrade.Namespace+"/"+upgrade.Name
	memory := status.Memory
	if memory == "" && status.OldBatch != nil {
		memory, err = g.takeOver(ctx, status.OldBatch, nodes)
	} else if status.Resets != upgrade.Spec.Resets {
		memory, err = g.ResetMemory(ctx, rebaseline.Policy, subject, memory, "")
	}
	if err != nil {
		return nil, 0, err
	}
	next, err := rebaseline.Step(ctx, g.Client, subject, memory, snapshotOf(upgrade, nodes))
	if err != nil {
		return nil, 0, err
	}
	status.Memory, status.Resets, status.OldBatch = next.Memory, upgrade.Spec.Resets, nil
	status.State, status.Reason = string(next.State), next.Reason
	status.Progress, status.Plugin = next.Answer.Progress, next.Answer.Plugin

	byName := map[string]*corev1.Node{}
	for _, node := range nodes {
		byName[memberName(node)] = node
	}
	for _, name := range next.Answer.MayDrive {
		drive = append(drive, byName[name])
	}
	return drive, next.Answer.RequeueAfter(), nil
}

// takeOver makes the first memory from what the operator's own batching code left behind.
func (g Gate) takeOver(ctx context.Context, old *OldBatch, nodes []*corev1.Node) (string, error) {
	state := rebaseline.State{Batches: old.Scored, ConsecutiveFailures: old.ConsecutiveFailures, Stopped: old.Stopped}
	for _, node := range nodes {
		if slices.Contains(old.Nodes, node.Name) {
			state.Batch = append(state.Batch, rebaseline.Entry{Name: memberName(node), Mark: rebaseline.MarkPending})
		}
	}
	return rebaseline.TakeOver(ctx, g.Client, map[string]rebaseline.State{rebaseline.DefaultCompartment: state})
}
