// Package contracttest compares a policy's Go types with its contract in wit/v2.
package contracttest

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

var (
	comment     = regexp.MustCompile(`//.*`)
	declaration = regexp.MustCompile(`(record|enum|variant) ([\w-]+) \{([^}]*)\}`)
	variantCase = regexp.MustCompile(`\((\w+)\)`)
	// A name after one of these is that of a type.
	typeName = regexp.MustCompile(`[:<]\w+`)
)

// Check fails unless the types have the contract's fields and cases, in its order. The types named inPlace
// are not written out.
func Check(t *testing.T, policy string, types interface{ WIT() (string, string) }, inPlace ...string) {
	t.Helper()
	contract, err := os.ReadFile("../../../wit/v2/" + policy + ".wit")
	if err != nil {
		t.Fatal(err)
	}
	declared := map[string]string{}
	for _, match := range declaration.FindAllStringSubmatch(comment.ReplaceAllString(string(contract), ""), -1) {
		body := strings.TrimSuffix(strings.Join(strings.Fields(match[3]), ""), ",")
		body = variantCase.ReplaceAllString(strings.ReplaceAll(body, "-", "_"), ":$1")
		declared[strings.ReplaceAll(match[2], "-", "_")] = match[1] + "{" + body + "}"
	}
	for _, name := range inPlace {
		delete(declared, name)
	}

	arguments, result := types.WIT()
	for got, want := range map[string]string{
		arguments: "record{snapshot:snapshot,decision:decision}",
		result:    "variant{ok:list<violation>,err:invalid}",
	} {
		if want = writeOut(want, declared); got != want {
			t.Errorf("the Go types are\n%s\nbut the contract has\n%s", got, want)
		}
	}
}

func writeOut(wit string, declared map[string]string) string {
	return typeName.ReplaceAllStringFunc(wit, func(match string) string {
		if body, isDeclared := declared[match[1:]]; isDeclared {
			return match[:1] + writeOut(body, declared)
		}
		return match
	})
}
