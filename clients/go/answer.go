package rollgate

// Correction is a change that the host made to an older plugin's decision, which would now do harm.
// The answer's decision and effects already include it, so it is only to be logged.
type Correction struct {
	// A stable snake_case code.
	ID string `json:"id"`
	// A sentence for an operator.
	Message string `json:"message"`
}
