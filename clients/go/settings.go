package rollgate

// Tunable is a setting that only a team's own plugin understands.
type Tunable struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Ptr gives an optional setting a value: Ptr[uint32](0) is zero, while nil is the default.
func Ptr[T any](value T) *T { return &value }
