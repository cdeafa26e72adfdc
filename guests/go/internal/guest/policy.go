// Package guest joins a policy's Go types to the host.
package guest

import (
	"errors"
	"time"
	"unsafe"

	"rollgate.example/sdk"
	"rollgate.example/sdk/internal/abi"
)

// Policy is one contract, with snapshots S and decisions D.
type Policy[S, D any] struct {
	name          string
	decide, check signature
}

type signature struct {
	arguments, result *abi.Codec
}

type checkArguments[S, D any] struct {
	Snapshot S `json:"snapshot"`
	Decision D `json:"decision"`
}

type result[T any] struct {
	Value   *T           `json:"ok" wit:"case"`
	Invalid *sdk.Invalid `json:"err" wit:"case"`
}

const (
	decideFunction = "policy@2.0.0#decide"
	checkFunction  = "rules@2.0.0#check"
)

// The one function that the component offers.
var exported struct {
	name string
	call func(arguments unsafe.Pointer) (result unsafe.Pointer)
}

// NewPolicy takes the mappings that S and D need, beside those of labels and time.
func NewPolicy[S, D any](name string, mappings ...abi.Mapping) *Policy[S, D] {
	schema := abi.Schema{}
	abi.Via(labelsFromWire, labelsToWire)(schema)
	abi.Via(timeFromWire, timeToWire)(schema)
	for _, mapping := range mappings {
		mapping(schema)
	}
	return &Policy[S, D]{
		name:   name,
		decide: signature{abi.CodecOf[S](schema), abi.CodecOf[result[D]](schema)},
		check:  signature{abi.CodecOf[checkArguments[S, D]](schema), abi.CodecOf[result[[]sdk.Violation]](schema)},
	}
}

// WIT writes out the types of the arguments and the result of `check`, which has all the contract's types in it.
func (policy *Policy[S, D]) WIT() (arguments, result string) {
	return policy.check.arguments.WIT, policy.check.result.WIT
}

// ExportPlugin makes a function the component's `decide`.
func (policy *Policy[S, D]) ExportPlugin(decide func(S) (D, error)) {
	export(policy.name, decideFunction, policy.decide, decide)
}

// ExportRules makes a function the component's `check`.
func (policy *Policy[S, D]) ExportRules(check func(S, D) ([]sdk.Violation, error)) {
	export(policy.name, checkFunction, policy.check, func(given checkArguments[S, D]) ([]sdk.Violation, error) {
		return check(given.Snapshot, given.Decision)
	})
}

func export[A, R any](policy, function string, types signature, body func(A) (R, error)) {
	if exported.call != nil {
		panic("a program may call only one of Plugin and Rules, and only once")
	}
	exported.name = fullName(policy, function)
	exported.call = func(arguments unsafe.Pointer) unsafe.Pointer {
		value, err := body(abi.Lift[A](types.arguments, arguments))
		if err == nil {
			return abi.Lower(types.result, result[R]{Value: &value})
		}
		var invalid *sdk.Invalid
		if !errors.As(err, &invalid) {
			// The contract has no place for any other error.
			panic("it returned an error: " + err.Error())
		}
		return abi.Lower(types.result, result[R]{Invalid: invalid})
	}
}

func fullName(policy, function string) string {
	return "rollgate:" + policy + "/" + function
}

type label struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

func labelsFromWire(list []label) sdk.Labels {
	labels := make(sdk.Labels, len(list))
	for _, label := range list {
		labels[label.Name] = label.Value
	}
	return labels
}

// Labels go out only to a built-in policy, which ignores them.
func labelsToWire(sdk.Labels) []label {
	return nil
}

func timeFromWire(seconds *uint64) time.Time {
	if seconds == nil {
		return time.Time{}
	}
	return time.Unix(int64(*seconds), 0).UTC()
}

func timeToWire(instant time.Time) *uint64 {
	if instant.IsZero() {
		return nil
	}
	seconds := uint64(instant.Unix())
	return &seconds
}
