package supersession

import (
	"context"

	"rollgate.example/rollgate"
)

// Step is [Apply] with a memory that the controller keeps. See [rollgate.Step] for the order of storing and acting.
func Step(ctx context.Context, client *rollgate.Client, subject, memory string, snapshot Snapshot) (*rollgate.Stepped[Answer], error) {
	return rollgate.Step[Answer](ctx, client, Policy, subject, memory, snapshot)
}
