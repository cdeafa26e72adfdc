//go:build linux

package main

import (
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	coordinationv1 "k8s.io/api/coordination/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// With this variable set, the test binary is the operator.
const asOperator = "NODE_OPERATOR_TEST_REPLICA"

// The tests share one API server. Each has a namespace, a pool and replicas of its own.
var (
	cluster    client.Client
	kubeconfig []byte
)

func TestMain(m *testing.M) {
	if os.Getenv(asOperator) != "" {
		// Standard input closes when the tests end, however they do.
		go func() {
			io.Copy(io.Discard, os.Stdin)
			os.Exit(1)
		}()
		main()
		return
	}
	if err := withCluster(m); err != nil {
		log.Fatal(err)
	}
}

// withCluster runs the tests beside an etcd and a kube-apiserver on loopback. It reads no kubeconfig of the machine.
func withCluster(m *testing.M) error {
	for variable, program := range map[string]string{"TEST_ASSET_ETCD": "etcd", "TEST_ASSET_KUBE_APISERVER": "kube-apiserver"} {
		path, err := exec.LookPath(program)
		if err != nil {
			return fmt.Errorf("run these tests as ./dev test-node-operator: %w", err)
		}
		os.Setenv(variable, path)
	}
	// A busy machine must not fail a sound plugin.
	os.Setenv("ROLLGATE_DEADLINE", patience.String())
	ctrl.SetLogger(logr.Discard())

	environment := envtest.Environment{
		UseExistingCluster:       new(false),
		CRDInstallOptions:        envtest.CRDInstallOptions{Paths: []string{"crd.yaml"}, MaxTime: patience},
		ErrorIfCRDPathMissing:    true,
		ControlPlaneStartTimeout: patience,
	}
	environment.ControlPlane.GetAPIServer().Configure().
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none")
	defer environment.Stop()
	config, err := environment.Start()
	if err != nil {
		return err
	}
	kubeconfig = environment.KubeConfig
	scheme := newScheme()
	if err := coordinationv1.AddToScheme(scheme); err != nil {
		return err
	}
	if cluster, err = client.New(config, client.Options{Scheme: scheme}); err != nil {
		return err
	}
	m.Run()
	return nil
}

// replica is an operator's process.
type replica struct{ *exec.Cmd }

func (f *fleet) startReplica(flags ...string) replica {
	folder := f.TempDir()
	config := filepath.Join(folder, "kubeconfig")
	f.must(os.WriteFile(config, kubeconfig, 0o600))
	output, err := os.Create(filepath.Join(folder, "log"))
	f.must(err)
	defer output.Close()

	flags = append(flags, "-kubeconfig", config, "-namespace", f.name, "-rollgate", os.Getenv("ROLLGATE_BIN"), "-lease", "10m")
	command := exec.Command(os.Args[0], flags...)
	command.Env = append(os.Environ(), asOperator+"=1", "ROLLGATE_STORE=")
	command.Stderr = output
	_, err = command.StdinPipe()
	f.must(err)
	f.must(command.Start())
	started := replica{command}
	f.Cleanup(func() {
		started.kill()
		if text, _ := os.ReadFile(output.Name()); f.Failed() {
			f.Logf("a replica's log:\n%s", text)
		}
	})
	return started
}

func (r replica) kill() {
	r.Process.Kill()
	r.Wait()
}

// host is the process id of the replica's child, or 0 while it has none.
func (r replica) host() int {
	statuses, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, path := range statuses {
		if status, _ := os.ReadFile(path); strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", r.Process.Pid)) {
			id, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			return id
		}
	}
	return 0
}
