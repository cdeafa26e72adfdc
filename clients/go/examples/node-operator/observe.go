package main

import (
	"context"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// observation is a pool's nodes, by name, and the highest resourceVersion among them.
type observation struct {
	nodes  []*corev1.Node
	newest uint64
}

// observe lists the nodes as they were at the last commit, or later. A new leader's cache may be older than that.
func observe(ctx context.Context, cache, apiServer client.Reader, upgrade *NodeUpgrade) (observation, error) {
	seen, err := listPool(ctx, cache, upgrade.Spec.Pool)
	if err == nil && seen.newest < upgrade.Status.Observed {
		return listPool(ctx, apiServer, upgrade.Spec.Pool)
	}
	return seen, err
}

func listPool(ctx context.Context, reader client.Reader, pool string) (seen observation, err error) {
	var list corev1.NodeList
	if err := reader.List(ctx, &list, client.MatchingLabels{poolLabel: pool}); err != nil {
		return seen, err
	}
	for i, node := range list.Items {
		version, err := strconv.ParseUint(node.ResourceVersion, 10, 64)
		if err != nil {
			return seen, err
		}
		seen.nodes, seen.newest = append(seen.nodes, &list.Items[i]), max(seen.newest, version)
	}
	slices.SortFunc(seen.nodes, func(a, b *corev1.Node) int { return strings.Compare(a.Name, b.Name) })
	return seen, nil
}
