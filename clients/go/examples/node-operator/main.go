// Node-operator upgrades pools of Kubernetes nodes in stages, and lets Rollgate say which nodes may be driven.
package main

import (
	"errors"
	"flag"
	"log"
	"log/slog"
	"net/http"
	"os"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	flags := flag.NewFlagSet("node-operator", flag.ExitOnError)
	var (
		kubeconfig     = flags.String("kubeconfig", "", "the cluster's kubeconfig; without it, the pod's own account")
		namespace      = flags.String("namespace", "default", "where the upgrades and the leader's lease are")
		lease          = flags.Duration("lease", 15*time.Second, "how long a dead leader keeps its lease")
		binary         = flags.String("rollgate", "rollgate", "the host's binary")
		plugins        = flags.String("plugins", "", "a folder of plugins, such as a mounted ConfigMap")
		probeAddress   = flags.String("probes", "0", "the address of /readyz; 0 serves none")
		metricsAddress = flags.String("metrics", "0", "the address of /metrics and /metrics/rollgate; 0 serves none")
	)
	flags.Parse(os.Args[1:])
	ctrl.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	ctx := ctrl.SetupSignalHandler()

	config, err := clientcmd.BuildConfigFromFlags("", *kubeconfig)
	if err != nil {
		return err
	}
	// The API server's own flow control takes the place of the client's five requests a second.
	config.QPS = -1
	gate, err := StartGate(ctx, *binary, *plugins)
	if err != nil {
		return err
	}
	defer gate.Close()

	manager, err := ctrl.NewManager(config, ctrl.Options{
		Scheme:                  newScheme(),
		Cache:                   cache.Options{DefaultNamespaces: map[string]cache.Config{*namespace: {}}},
		LeaderElection:          true,
		LeaderElectionID:        "node-operator",
		LeaderElectionNamespace: *namespace,
		LeaseDuration:           lease,
		RenewDeadline:           new(*lease * 2 / 3),
		HealthProbeBindAddress:  *probeAddress,
		Metrics: metrics.Options{
			BindAddress:   *metricsAddress,
			ExtraHandlers: map[string]http.Handler{"/metrics/rollgate": gate.MetricsHandler()},
		},
	})
	if err != nil {
		return err
	}
	reconciler := &Reconciler{Client: manager.GetClient(), APIServer: manager.GetAPIReader(), Gate: gate}
	controller := ctrl.NewControllerManagedBy(manager).
		For(&NodeUpgrade{}).
		Watches(&corev1.Node{}, handler.EnqueueRequestsFromMapFunc(reconciler.upgradesOf))
	if err := errors.Join(controller.Complete(reconciler), manager.AddReadyzCheck("rollgate", gate.Check)); err != nil {
		return err
	}
	return manager.Start(ctx)
}
