package rollgate

import (
	"context"
	"net/http"
	"net/url"
)

// Stepped is an answer, with the memory that must be stored before anyone acts on it.
type Stepped[Answer any] struct {
	// For the next call. It is the string that was sent if nothing has changed, so the write can be skipped.
	Memory string `json:"memory"`
	// Where the subject stands: as its worst compartment does.
	State SubjectState `json:"state"`
	// The reason code that goes with State.
	Reason string `json:"reason"`
	Answer Answer `json:"answer"`
}

// Step is like [Client.Apply] for a controller that keeps the memory in its own object, so the host needs no store.
// The memory is that of the last call, or empty for a new subject. The subject only names the call.
// Each built-in policy has a typed Step in its package.
//
// Read the memory, observe, and call Step. Store the next memory on the condition that nobody has stored one
// since the read, and only then act. A memory that is damaged is [KindMalformed].
func Step[Answer any](ctx context.Context, client *Client, policy, subject, memory string, snapshot any) (*Stepped[Answer], error) {
	var stepped Stepped[Answer]
	path := "/v1/step/" + segment(policy) + "?subject=" + url.QueryEscape(subject)
	if err := client.call(ctx, http.MethodPost, path, map[string]any{"memory": memory, "snapshot": snapshot}, &stepped); err != nil {
		return nil, err
	}
	return &stepped, nil
}

// DecideFor is [Client.Decide], with a name for the call in the host's journal, log and metrics.
func (c *Client) DecideFor(ctx context.Context, policy, subject string, snapshot, answer any) error {
	return c.call(ctx, http.MethodPost, "/v1/decide/"+segment(policy)+"?subject="+url.QueryEscape(subject), snapshot, answer)
}

// ResetMemory returns a memory of [Step] with the stop and the counters of one compartment cleared,
// or those of all if the compartment is empty. An empty memory stays empty.
func (c *Client) ResetMemory(ctx context.Context, policy, subject, memory, compartment string) (reset string, err error) {
	if memory == "" {
		return "", nil
	}
	query := url.Values{"subject": {subject}}
	if compartment != "" {
		query.Set("compartment", compartment)
	}
	err = c.convertMemory(ctx, policy, "/reset?"+query.Encode(), memory, &reset)
	return reset, err
}

// UnpackMemory decodes what a memory of [Step] holds into contents, in the form that [Client.Import] takes.
func (c *Client) UnpackMemory(ctx context.Context, policy, memory string, contents any) error {
	return c.convertMemory(ctx, policy, "/unpack", memory, contents)
}

// PackMemory makes a memory for [Step] from contents such as [Client.Subject] gives.
func (c *Client) PackMemory(ctx context.Context, policy string, contents any) (memory string, err error) {
	err = c.convertMemory(ctx, policy, "/pack", contents, &memory)
	return memory, err
}

func (c *Client) convertMemory(ctx context.Context, policy, verb string, from, to any) error {
	type body struct {
		Memory any `json:"memory"`
	}
	return c.call(ctx, http.MethodPost, "/v1/memory/"+segment(policy)+verb, body{from}, &body{to})
}
