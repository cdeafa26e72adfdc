// Package sdk has what every Rollgate plugin in Go shares. Each policy has a package beside it, with its types:
//
//	package main
//
//	import "rollgate.example/sdk/rebaseline"
//
//	func init() { rebaseline.Plugin(decide) }
//	func main() {}
//
//	func decide(snapshot rebaseline.Snapshot) (rebaseline.Decision, error) {
//		decision, err := rebaseline.Builtin(snapshot)
//		// Change the decision here.
//		return decision, err
//	}
//
// `rollgate build` makes such a program a plugin. Its init functions run once, in the build, and every call starts
// from the state that they left. Its main function never runs.
package sdk

import (
	"fmt"
	"strconv"
)

// Labels are facts that the controller sends, and that the built-in policies and the guards ignore.
// Members with the same labels share one map, so do not change it.
type Labels map[string]string

// Tunable is a setting that only a team's own plugin understands.
type Tunable struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Custom is the snapshot's settings.custom, with the entries of `--set`.
type Custom []Tunable

// Text returns the value of a setting, or fallback if it is not given.
func (custom Custom) Text(name, fallback string) string {
	for _, tunable := range custom {
		if tunable.Name == name {
			return tunable.Value
		}
	}
	return fallback
}

// Int returns the value of a setting that is a whole number from 0 up, or fallback if it is not given.
// The error is an [*Invalid].
func (custom Custom) Int(name string, fallback int) (int, error) {
	value, err := strconv.Atoi(custom.Text(name, strconv.Itoa(fallback)))
	if err != nil || value < 0 {
		return 0, custom.Refuse(name, "a whole number")
	}
	return value, nil
}

// Refuse returns the [*Invalid] for a setting whose value is not what is expected, such as "a date".
func (custom Custom) Refuse(name, expected string) error {
	invalid := &Invalid{Field: "settings.custom", Problem: name + " must be " + expected}
	for index, tunable := range custom {
		if tunable.Name == name {
			invalid.Field = fmt.Sprintf("settings.custom[%d].value", index)
			break
		}
	}
	return invalid
}

// Invalid says why a plugin refuses an entry of settings.custom. The host judges the rest of the snapshot.
// Any other error that a plugin returns is a fault, as a panic is.
type Invalid struct {
	// Path of the field at fault, such as settings.custom[0].value.
	Field   string `json:"field"`
	Problem string `json:"problem"`
}

func (invalid *Invalid) Error() string {
	return invalid.Field + ": " + invalid.Problem
}

// Violation is one of the team's rules that a decision breaks.
type Violation struct {
	// A stable id of 1 to 64 of a-z0-9_, such as one_node_per_rack.
	Rule string `json:"rule"`
	// What the rule demands, for an operator.
	Message string `json:"message"`
	// The nodes, instances or requests at fault. The host keeps the first ten.
	Objects []string `json:"objects"`
}
