package rollgate

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"time"
)

// SubjectState says where a subject stands.
type SubjectState string

const (
	// SubjectWorking has work under way.
	SubjectWorking SubjectState = "working"
	// SubjectSettled has nothing to do.
	SubjectSettled SubjectState = "settled"
	// SubjectStopped has failed, and waits for [Client.Reset], or for [Client.ResetMemory] under [Step].
	SubjectStopped SubjectState = "stopped"
	// SubjectStuck cannot go on until something outside changes.
	SubjectStuck SubjectState = "stuck"
)

// SubjectSummary is one subject in a list.
type SubjectSummary struct {
	Policy  string `json:"policy"`
	Subject string `json:"subject"`
	// Zero for a subject of Step, whose memory its controller keeps.
	Revision uint64       `json:"revision"`
	State    SubjectState `json:"state"`
	// When it came into that state.
	Since time.Time `json:"since"`
	// The reason code of its last decision.
	Reason string `json:"reason"`
}

// SubjectFilter narrows a list. An empty field matches every subject.
type SubjectFilter struct {
	Policy string
	State  SubjectState
}

// Subjects lists subjects by policy and name, and fetches them a page at a time. An error ends the list.
func (c *Client) Subjects(ctx context.Context, filter SubjectFilter) iter.Seq2[SubjectSummary, error] {
	return func(yield func(SubjectSummary, error) bool) {
		query := url.Values{"policy": {filter.Policy}, "state": {string(filter.State)}}
		for {
			var page struct {
				Subjects []SubjectSummary `json:"subjects"`
				Next     string           `json:"next"`
			}
			if err := c.call(ctx, http.MethodGet, "/v1/subjects?"+query.Encode(), nil, &page); err != nil {
				yield(SubjectSummary{}, err)
				return
			}
			for _, subject := range page.Subjects {
				if !yield(subject, nil) {
					return
				}
			}
			if page.Next == "" {
				return
			}
			query.Set("after", page.Next)
		}
	}
}

// Import creates a subject at revision 1, with a memory as [Client.Subject] gives it. This moves a
// rollout that is under way into the sidecar. If the subject exists, the error is [KindConflict].
func (c *Client) Import(ctx context.Context, policy, subject string, memory any) error {
	_, err := c.edit(ctx, http.MethodPut, policy, subject, "", map[string]any{"memory": memory})
	return err
}

// Reset clears the stops and the counters of every compartment, and returns the new revision.
func (c *Client) Reset(ctx context.Context, policy, subject string) (revision uint64, err error) {
	return c.edit(ctx, http.MethodPost, policy, subject, "/reset", nil)
}

// ResetCompartment is like [Client.Reset], for one compartment.
func (c *Client) ResetCompartment(ctx context.Context, policy, subject, compartment string) (revision uint64, err error) {
	return c.edit(ctx, http.MethodPost, policy, subject, "/reset?compartment="+url.QueryEscape(compartment), nil)
}

// Forget deletes a subject, and a stop with it. Its history stays in the journal. If there is no
// such subject, the error is [KindNotFound].
func (c *Client) Forget(ctx context.Context, policy, subject string) error {
	_, err := c.edit(ctx, http.MethodDelete, policy, subject, "", nil)
	return err
}

// ForgetCompartment deletes what is remembered of one compartment, and returns the new revision.
func (c *Client) ForgetCompartment(ctx context.Context, policy, subject, compartment string) (revision uint64, err error) {
	return c.edit(ctx, http.MethodDelete, policy, subject, "?compartment="+url.QueryEscape(compartment), nil)
}

// edit is tried only once. A second reset, after a lost reply, could clear a stop that came after the first.
func (c *Client) edit(ctx context.Context, method, policy, subject, suffix string, input any) (revision uint64, err error) {
	path, err := subjectPath("/v1/subjects/", policy, subject)
	if err != nil {
		return 0, err
	}
	once := *c
	once.attempts = 1
	var edited struct{ Revision uint64 }
	err = once.call(ctx, method, path+suffix, input, &edited)
	return edited.Revision, err
}
