package child

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// supervisedFlag makes the host take its token from standard input, and end when that closes.
const supervisedFlag = "--supervised"

// This client works with a host of this major version, from this minor version on.
const hostMajor, hostMinor = 0, 1

const versionTimeout = 30 * time.Second

const advice = "install the rollgate of this client's release on the PATH, or name it with rollgate.WithBinary"

// find returns an absolute path, so that a restart does not depend on the working directory.
func find(ctx context.Context, binary string) (string, error) {
	path, err := exec.LookPath(binary)
	if err != nil {
		return "", fmt.Errorf("%w; %s", err, advice)
	}
	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, path, "--version")
	command.WaitDelay = time.Second
	said, err := command.Output()
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	if err != nil {
		return "", fmt.Errorf("%s --version: %w; %s", path, err, advice)
	}
	var major, minor int
	if _, err := fmt.Sscanf(string(said), "rollgate %d.%d", &major, &minor); err != nil || major != hostMajor || minor < hostMinor {
		return "", fmt.Errorf("%s has the version %.80q, and this client needs rollgate %d.%d or a later %d.x; %s",
			path, strings.TrimSpace(string(said)), hostMajor, hostMinor, hostMajor, advice)
	}
	return filepath.Abs(path)
}

// explain says what to do if a host failed to start because it cannot be a child yet.
func explain(binary string, err error) error {
	if strings.Contains(err.Error(), "'"+supervisedFlag+"' found") {
		return fmt.Errorf("%s is a version too old to be started by this client; %s", binary, advice)
	}
	return err
}
