package main

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// resync bounds how long a new plugin goes unasked, since a swap is no Kubernetes event.
const resync = time.Minute

type Reconciler struct {
	// It reads from the informers' caches.
	Client    client.Client
	APIServer client.Reader
	Gate      Gate
}

// Reconcile reads the memory, observes, decides, stores, and only then acts.
func (r *Reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var upgrade NodeUpgrade
	if err := r.APIServer.Get(ctx, request.NamespacedName, &upgrade); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	stored, status := upgrade.Status, &upgrade.Status
	seen, err := observe(ctx, r.Client, r.APIServer, &upgrade)
	if err != nil {
		return ctrl.Result{}, err
	}
	// metadata.generation would not do: it also rises with a pause, or a new budget.
	if status.Version != upgrade.Spec.Version {
		status.Version, status.Versions, status.OldBatch = upgrade.Spec.Version, status.Versions+1, nil
	}

	drive, requeue, err := r.Gate.Decide(ctx, &upgrade, seen.nodes)
	if err != nil {
		return ctrl.Result{}, err
	}
	if *status != stored {
		status.Observed = max(status.Observed, seen.newest)
		if err := r.Client.Status().Update(ctx, &upgrade); err != nil {
			return ctrl.Result{}, ignoreOutdated(err)
		}
	}

	err = r.change(ctx, drive, upgrade.Spec, advance)
	if upgrade.Spec.Paused {
		err = errors.Join(err, r.change(ctx, seen.nodes, upgrade.Spec, forgive))
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: min(cmp.Or(requeue, resync), resync)}, nil
}

// change patches each node only if it is still as it was observed, so that a late write overwrites no result.
func (r *Reconciler) change(ctx context.Context, nodes []*corev1.Node, spec Spec, edit func(*corev1.Node, Spec)) (err error) {
	for _, observed := range nodes {
		node := observed.DeepCopy()
		edit(node, spec)
		if !reflect.DeepEqual(node, observed) {
			patch := client.MergeFromWithOptions(observed, client.MergeFromWithOptimisticLock{})
			err = errors.Join(err, ignoreOutdated(r.Client.Patch(ctx, node, patch)))
		}
	}
	return err
}

// ignoreOutdated drops the error of a write that came too late. The change that beat it causes another reconcile.
func ignoreOutdated(err error) error {
	if apierrors.IsConflict(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}

// upgradesOf maps a node to the upgrades of its pool.
func (r *Reconciler) upgradesOf(ctx context.Context, node client.Object) (requests []ctrl.Request) {
	var upgrades NodeUpgradeList
	if err := r.Client.List(ctx, &upgrades); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "cannot list the upgrades")
	}
	for _, upgrade := range upgrades.Items {
		if upgrade.Spec.Pool == node.GetLabels()[poolLabel] {
			requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(&upgrade)})
		}
	}
	return requests
}
