package main

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

// NodeUpgrade brings a pool of nodes to a version. crd.yaml describes each field.
type NodeUpgrade struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              Spec   `json:"spec"`
	Status            Status `json:"status,omitzero"`
}

type Spec struct {
	Pool             string  `json:"pool"`
	Version          string  `json:"version"`
	Budget           uint32  `json:"budget"`
	FailureThreshold *uint32 `json:"failureThreshold,omitempty"`
	Retries          int     `json:"retries"`
	Paused           bool    `json:"paused"`
	Resets           int     `json:"resets"`
}

type Status struct {
	Memory   string    `json:"memory,omitempty"`
	Observed uint64    `json:"observed"`
	Version  string    `json:"version"`
	Versions uint64    `json:"versions"`
	Resets   int       `json:"resets"`
	State    string    `json:"state"`
	Reason   string    `json:"reason"`
	Progress uint64    `json:"progress"`
	Plugin   string    `json:"plugin"`
	OldBatch *OldBatch `json:"oldBatch,omitempty"`
}

// OldBatch stands for what an operator kept in its status before it adopted Rollgate.
type OldBatch struct {
	Nodes               []string `json:"nodes,omitempty"`
	Scored              uint32   `json:"scored"`
	ConsecutiveFailures uint32   `json:"consecutiveFailures"`
	Stopped             bool     `json:"stopped"`
}

type NodeUpgradeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []NodeUpgrade `json:"items"`
}

func (u *NodeUpgrade) DeepCopy() *NodeUpgrade {
	clone := *u
	u.ObjectMeta.DeepCopyInto(&clone.ObjectMeta)
	if threshold := u.Spec.FailureThreshold; threshold != nil {
		clone.Spec.FailureThreshold = new(*threshold)
	}
	if old := u.Status.OldBatch; old != nil {
		clone.Status.OldBatch = new(*old)
		clone.Status.OldBatch.Nodes = slices.Clone(old.Nodes)
	}
	return &clone
}

func (u *NodeUpgrade) DeepCopyObject() runtime.Object { return u.DeepCopy() }

func (l *NodeUpgradeList) DeepCopyObject() runtime.Object {
	clone := NodeUpgradeList{TypeMeta: l.TypeMeta, ListMeta: *l.ListMeta.DeepCopy()}
	for _, upgrade := range l.Items {
		clone.Items = append(clone.Items, *upgrade.DeepCopy())
	}
	return &clone
}

func newScheme() *runtime.Scheme {
	scheme, version := runtime.NewScheme(), schema.GroupVersion{Group: "example.com", Version: "v1"}
	scheme.AddKnownTypes(version, &NodeUpgrade{}, &NodeUpgradeList{})
	metav1.AddToGroupVersion(scheme, version)
	utilruntime.Must(corev1.AddToScheme(scheme))
	return scheme
}
