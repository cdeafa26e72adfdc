package rollgate

import "time"

// Status is what a sidecar runs.
type Status struct {
	Policies []PolicyStatus `json:"policies"`
	// Files of `serve --plugins` whose present content was refused.
	RefusedFiles []RefusedFile `json:"refused_files"`
	JournalBytes uint64        `json:"journal_bytes"`
	JournalLimit uint64        `json:"journal_limit"`
	// Set when the sidecar cannot reach its store. Only Policies is then known.
	StoreError string `json:"store_error"`
}

// PolicyStatus is the plugins of one policy.
type PolicyStatus struct {
	Policy string `json:"policy"`
	// The digest of the plugin that decides. Empty if the sidecar could load none.
	Active string `json:"active"`
	// How the store's active plugin was admitted. Nil for the built-in one.
	Version *Version `json:"version"`
	// Failures that count toward an automatic rollback. Nil once probation is over.
	Strikes *uint32  `json:"strikes"`
	Shadow  *Version `json:"shadow"`
	// What successive rollbacks return to, before the built-in plugin.
	History    []Version `json:"history"`
	LastChange *Change   `json:"last_change"`
	// Why this sidecar is not running the store's active plugin.
	LoadError string `json:"load_error"`
}

// Version is a plugin as it was swapped in.
type Version struct {
	Digest        string    `json:"digest"`
	Tunables      []Tunable `json:"tunables"`
	Source        string    `json:"source"`
	AdmittedAt    time.Time `json:"admitted_at"`
	AllowedStalls []string  `json:"allowed_stalls"`
}

// Change is a swap, a rollback or another change of plugin.
type Change struct {
	Kind    string    `json:"kind"`
	At      time.Time `json:"at"`
	Message string    `json:"message"`
}

// RefusedFile is a plugin file that was not swapped in.
type RefusedFile struct {
	Name    string `json:"name"`
	Refusal string `json:"refusal"`
}
