package sdk

import "testing"

func TestASettingIsReadOrRefusedByItsPlace(t *testing.T) {
	custom := Custom{{"soak", "600"}, {"hours", "six"}, {"canaries", "-1"}}
	for name, want := range map[string]int{"soak": 600, "absent": 7} {
		if got, err := custom.Int(name, 7); got != want || err != nil {
			t.Errorf("%s is %d, %v", name, got, err)
		}
	}
	for name, want := range map[string]string{
		"hours":    "settings.custom[1].value: hours must be a whole number",
		"canaries": "settings.custom[2].value: canaries must be a whole number",
	} {
		if _, err := custom.Int(name, 7); err == nil || err.Error() != want {
			t.Errorf("%s gives %v", name, err)
		}
	}
}
