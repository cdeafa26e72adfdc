//go:build unix

package rollgate_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"rollgate.example/rollgate/internal/sidecar"
)

// guideBlocks returns the code blocks of docs/go.md in one language.
func guideBlocks(t *testing.T, language string) (blocks []string) {
	fenced := regexp.MustCompile("(?s)```" + language + "\n(.*?)```")
	for _, match := range fenced.FindAllSubmatch(read(t, inCheckout(t, "docs/go.md")), -1) {
		blocks = append(blocks, string(match[1]))
	}
	if len(blocks) == 0 {
		t.Fatalf("the guide has no %s block", language)
	}
	return blocks
}

func TestTheGuidesFirstCallRunsOutsideTheCheckout(t *testing.T) {
	t.Parallel()
	binary, err := sidecar.Binary()
	must(t, err)
	dir, bin := shortTempDir(t), t.TempDir()
	must(t, os.Symlink(binary, filepath.Join(bin, "rollgate")))
	must(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(guideBlocks(t, "go")[0]), 0o644))

	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	shell := exec.CommandContext(ctx, "sh", "-ec", strings.Join(guideBlocks(t, "sh"), ""))
	shell.Dir = dir
	shell.Env = append(sidecar.Environment(),
		"CHECKOUT="+inCheckout(t, ""), "PATH="+bin+":"+os.Getenv("PATH"), "GOPROXY=off", "ROLLGATE_DEADLINE=2m")
	var stdout, stderr strings.Builder
	shell.Stdout, shell.Stderr = &stdout, &stderr
	shell.WaitDelay = time.Minute
	if err := shell.Run(); err != nil {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	equal(t, "output", stdout.String(), guideBlocks(t, "text")[0])
}

func TestTheGuidesOtherCodeIsThatOfTheExamples(t *testing.T) {
	examples := strings.ReplaceAll(string(read(t, "example_test.go")), "\n\t", "\n")
	for _, block := range guideBlocks(t, "go")[1:] {
		if !strings.Contains(examples, block) {
			t.Errorf("example_test.go lacks:\n%s", block)
		}
	}
}
