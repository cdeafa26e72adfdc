package rollgate_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestTheReleasedExampleCompilesAgainstTodaysClient(t *testing.T) {
	t.Parallel()
	// The example imports an internal package, so it takes its old place in a copy of the module.
	module := t.TempDir()
	must(t, os.CopyFS(module, os.DirFS(".")))
	for _, replaced := range []string{"examples", "internal/sidecar"} {
		must(t, os.RemoveAll(filepath.Join(module, replaced)))
	}
	must(t, os.CopyFS(module, os.DirFS(inCheckout(t, "host/released-programs/frozen/go"))))

	build := exec.CommandContext(t.Context(), "go", "build", "-o", os.DevNull, "./examples/supervisor")
	build.Dir = module
	if said, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
}
