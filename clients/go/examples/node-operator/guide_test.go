package main

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// unindented returns the files' text with no tabs.
func unindented(t *testing.T, paths ...string) (text string) {
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		text += strings.ReplaceAll(string(content), "\t", "")
	}
	return text
}

func TestTheGuidesQuoteThisOperator(t *testing.T) {
	guides := unindented(t, "../../../../docs/adopt.md", "../../../../docs/adopt-rebaseline.md")
	source := unindented(t, "adapter.go", "observe.go")
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(guides, -1)
	if len(blocks) == 0 {
		t.Fatal("the guides have no Go")
	}
	for _, block := range blocks {
		if !strings.Contains(source, block[1]) {
			t.Errorf("the operator lacks:\n%s", block[1])
		}
	}
}
