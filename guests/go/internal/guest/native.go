//go:build !wasip1

package guest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
)

// Builtin asks the built-in policy through `rollgate eval`, so that a plugin's logic runs under `go test`.
func (policy *Policy[S, D]) Builtin(snapshot S) (D, error) {
	var answer struct{ Decision D }
	input, err := json.Marshal(snapshot)
	if err != nil {
		return answer.Decision, err
	}
	command := exec.Command(cmp.Or(os.Getenv("ROLLGATE_BIN"), "rollgate"), "eval", policy.name)
	command.Stdin, command.Stderr = bytes.NewReader(input), os.Stderr
	output, err := command.Output()
	if err != nil {
		// The output says what is wrong with the snapshot.
		return answer.Decision, fmt.Errorf("rollgate eval %s: %w\n%s", policy.name, err, output)
	}
	err = json.Unmarshal(output, &answer)
	return answer.Decision, err
}
