package rollgate

import "time"

// Status is what a sidecar runs.
type Status struct {
	Policies []PolicyStatus `json:"policies"`
	// What the folder of this host declares, beside what it runs.
	Declared []Declared `json:"declared"`
	// Files of `serve --plugins` whose present content was refused.
	RefusedFiles []RefusedFile `json:"refused_files"`
	// Files in the folder of this host that do not hold an active version.
	InactiveFiles []string `json:"inactive_files"`
	// The strictest settings of the hosts that share the store.
	Servers      *ServerSettings `json:"servers"`
	JournalBytes uint64          `json:"journal_bytes"`
	JournalLimit uint64          `json:"journal_limit"`
	// Set when the sidecar cannot reach its store. Only Policies and Declared are then known.
	StoreError string `json:"store_error"`
}

// PolicyStatus is the plugins of one policy.
type PolicyStatus struct {
	Policy string `json:"policy"`
	// The digest of the plugin that decides. Empty if the sidecar could load none.
	Active string `json:"active"`
	// Why that plugin decides, or why none does.
	WhyActive string `json:"why_active"`
	// The contract that the deciding plugin speaks. Nil if there is none.
	Contract *Contract `json:"contract"`
	// Whether the built-in plugin is kept from deciding.
	Required bool `json:"required"`
	// How the store's active plugin was admitted. Nil for the built-in one.
	Version *Version `json:"version"`
	// Failures that count toward an automatic rollback. Nil once probation is over.
	Strikes *uint32  `json:"strikes"`
	Shadow  *Version `json:"shadow"`
	// The contract that the shadow speaks.
	ShadowContract *Contract `json:"shadow_contract"`
	// The shadow's first failure on a live snapshot.
	ShadowFailure string `json:"shadow_failure"`
	// What successive rollbacks return to, before the built-in plugin.
	History []Version `json:"history"`
	// The versions that were rolled back, the latest first.
	RolledBack []Version `json:"rolled_back"`
	LastChange *Change   `json:"last_change"`
	// Why the third strike rolled nothing back, if the plugin would then have failed the rules.
	RollbackRefusal string `json:"rollback_refusal"`
	// The team's rules. Nil if none were ever swapped in.
	Rules *RulesStatus `json:"rules"`
	// Why this sidecar is not running the store's active plugin or rules.
	LoadError string `json:"load_error"`
}

// RulesStatus is the team's rules of one policy. Each field is as in PolicyStatus.
type RulesStatus struct {
	// The digest of the rules that apply. Empty if none do.
	Active          string    `json:"active"`
	WhyActive       string    `json:"why_active"`
	Version         *Version  `json:"version"`
	Strikes         *uint32   `json:"strikes"`
	RollbackRefusal string    `json:"rollback_refusal"`
	Shadow          *Version  `json:"shadow"`
	ShadowFailure   string    `json:"shadow_failure"`
	History         []Version `json:"history"`
	RolledBack      []Version `json:"rolled_back"`
	LastChange      *Change   `json:"last_change"`
}

// Contract is the version of a policy's interface that a plugin was written for.
type Contract struct {
	Interface string `json:"interface"`
	// The settings that such a plugin cannot see, and that the host holds it to.
	EnforcedByHost []string `json:"enforced_by_host"`
	// The settings and fields that have no effect under it.
	NotHonoured []string `json:"not_honoured"`
}

// ServerSettings is what hosts demand of plugins. Each field is a flag of `rollgate serve`.
type ServerSettings struct {
	Fuel           uint64 `json:"fuel"`
	DeadlineMillis uint64 `json:"deadline_millis"`
	MemoryBytes    int    `json:"memory_bytes"`
	ResultBytes    int    `json:"result_bytes"`
	// The policies of --require.
	Required     []string `json:"required"`
	AutoRollback bool     `json:"auto_rollback"`
	// The keys of --key, each as the base64 of its PEM file. Nil if no signature is demanded.
	Keys []string `json:"keys"`
}

// Version is a plugin as it was swapped in.
type Version struct {
	Digest        string    `json:"digest"`
	Tunables      []Tunable `json:"tunables"`
	Source        string    `json:"source"`
	AdmittedAt    time.Time `json:"admitted_at"`
	AllowedStalls []string  `json:"allowed_stalls"`
	// The interface that it exports. Empty if it was admitted when there was only contract 1.
	Interface string `json:"interface"`
	// Nil if it was checked without one.
	Setup *Setup `json:"setup"`
}

// Setup is what the gate checked a version with. No live call gets it.
type Setup struct {
	ItemLabels     []map[string]string `json:"item_labels"`
	SnapshotLabels []map[string]string `json:"snapshot_labels"`
	Instants       []time.Time         `json:"instants"`
	Custom         []map[string]string `json:"custom"`
	FailureDomain  string              `json:"failure_domain"`
}

// Change is a swap, a rollback or another change of plugin.
type Change struct {
	Kind    string    `json:"kind"`
	At      time.Time `json:"at"`
	Message string    `json:"message"`
}

// Declared is an entry of a NAME.plugin.yaml, and what runs in its place.
type Declared struct {
	File string `json:"file"`
	// Empty if the file cannot be followed, as are Role and Source.
	Policy string `json:"policy"`
	// "active", "shadow" or "rules".
	Role   string `json:"role"`
	Source string `json:"source"`
	// Empty while only the registry knows it.
	Digest   string    `json:"digest"`
	Tunables []Tunable `json:"tunables"`
	// The digest of what runs in that role. Empty if nothing does.
	Running string `json:"running"`
	// Whether that is anything but what is declared. Problem then says why.
	Lags    bool   `json:"lags"`
	Problem string `json:"problem"`
}

// RefusedFile is a plugin file that was not swapped in.
type RefusedFile struct {
	Name    string `json:"name"`
	Refusal string `json:"refusal"`
}
