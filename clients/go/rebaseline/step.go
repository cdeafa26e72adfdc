package rebaseline

import (
	"context"

	"rollgate.example/rollgate"
)

// Step is [Apply] with a memory that the controller keeps. See [rollgate.Step] for the order of storing and acting.
func Step(ctx context.Context, client *rollgate.Client, subject, memory string, snapshot Snapshot) (*rollgate.Stepped[Answer], error) {
	return rollgate.Step[Answer](ctx, client, Policy, subject, memory, snapshot)
}

// StepCompartments is [ApplyCompartments] with a memory that the controller keeps.
func StepCompartments(ctx context.Context, client *rollgate.Client, subject, memory string, compartments map[string]Snapshot) (*rollgate.Stepped[CompartmentsAnswer], error) {
	return rollgate.Step[CompartmentsAnswer](ctx, client, Policy, subject, memory, map[string]any{"compartments": compartments})
}

// TakeOver makes the first memory of a rollout that other code began, from each compartment's counters and open batch.
// List every node of that batch as [MarkPending]. The next [Step] then scores those that have finished.
func TakeOver(ctx context.Context, client *rollgate.Client, compartments map[string]State) (memory string, err error) {
	contents := Memory{Compartments: map[string]CompartmentMemory{}, Previous: map[string]Status{}}
	for name, state := range compartments {
		if state.Batch == nil {
			state.Batch = []Entry{}
		}
		contents.Compartments[name] = CompartmentMemory{State: state}
	}
	return client.PackMemory(ctx, Policy, contents)
}
