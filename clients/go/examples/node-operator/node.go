package main

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const poolLabel = "example.com/pool"

// The operator asks for a stage of a version through a node's annotations. An agent on the node writes the result.
const (
	versionKey = "example.com/version"
	stageKey   = "example.com/stage"
	resultKey  = "example.com/result"
	retriesKey = "example.com/retries"
)

// A result is empty while the agent works.
const (
	succeeded = "succeeded"
	failed    = "failed"
	// Written by the operator: after a pause, a node that has failed is tried again.
	forgiven = "forgiven"
)

const lastStage = "done"

var stages = []string{"download", "install", "reboot", lastStage}

// Phase is the operator's own word for how a node stands.
type Phase int

const (
	Pending Phase = iota
	// From its cordon to the end of its last stage.
	Upgrading
	Unreachable
	Failed
	Paused
	Done
)

func phaseOf(node *corev1.Node, upgrade *NodeUpgrade) Phase {
	hasBegun, result := node.Annotations[versionKey] == upgrade.Spec.Version, node.Annotations[resultKey]
	switch {
	case hasBegun && node.Annotations[stageKey] == lastStage:
		return Done
	case upgrade.Spec.Paused:
		return Paused
	case hasBegun && result == failed:
		return Failed
	case !isReady(node):
		return Unreachable
	case hasBegun && result != forgiven:
		return Upgrading
	default:
		return Pending
	}
}

// isCordonedByUs leaves out an administrator's cordon, which is no damage of the upgrade's.
func isCordonedByUs(node *corev1.Node) bool {
	stage := node.Annotations[stageKey]
	return node.Spec.Unschedulable && stage != "" && stage != lastStage
}

func isReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
		return condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue
	})
}

// advance takes a node one step further, if one is due.
func advance(node *corev1.Node, spec Spec) {
	set := func(key, value string) { metav1.SetMetaDataAnnotation(&node.ObjectMeta, key, value) }
	ask := func(stage string) {
		set(stageKey, stage)
		set(resultKey, "")
		node.Spec.Unschedulable = stage != lastStage
	}
	stage, result := node.Annotations[stageKey], node.Annotations[resultKey]
	retries, _ := strconv.Atoi(node.Annotations[retriesKey])
	switch {
	case node.Annotations[versionKey] != spec.Version:
		set(versionKey, spec.Version)
		set(retriesKey, "0")
		ask(stages[0])
	case result == succeeded && stage != lastStage:
		ask(stages[slices.Index(stages, stage)+1])
	case result == forgiven, result == failed && retries < spec.Retries:
		set(retriesKey, strconv.Itoa(retries+1))
		ask(stage)
	}
}

func forgive(node *corev1.Node, _ Spec) {
	if node.Annotations[resultKey] == failed {
		node.Annotations[resultKey] = forgiven
	}
}
