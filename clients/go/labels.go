package rollgate

import "encoding/json"

// Labels is a map of text for a team's own plugin, such as a node's zone. The built-in plugins and the
// guards ignore it. Unlike a map it never changes, and a struct that holds it can be compared with ==.
// The zero value has no label.
type Labels struct {
	// A JSON object with its keys in order, or empty.
	encoded string
}

// LabelsOf copies a map, such as a Kubernetes object's labels.
func LabelsOf(labels map[string]string) Labels {
	if len(labels) == 0 {
		return Labels{}
	}
	encoded, _ := json.Marshal(labels) // A map of text always encodes.
	return Labels{encoded: string(encoded)}
}

// Map returns a copy of the labels, which is nil if there are none.
func (l Labels) Map() (labels map[string]string) {
	if l.encoded != "" {
		json.Unmarshal([]byte(l.encoded), &labels) // LabelsOf wrote it.
	}
	return labels
}

// MarshalJSON writes an object.
func (l Labels) MarshalJSON() ([]byte, error) {
	if l.encoded == "" {
		return []byte("{}"), nil
	}
	return []byte(l.encoded), nil
}

// UnmarshalJSON reads an object of text, or null.
func (l *Labels) UnmarshalJSON(text []byte) error {
	var labels map[string]string
	err := json.Unmarshal(text, &labels)
	*l = LabelsOf(labels)
	return err
}
