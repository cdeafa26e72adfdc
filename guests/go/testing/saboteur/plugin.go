// A plugin that does what its setting "mischief" names, for host/cli/tests/cli/go_plugins.rs. It imports the packages
// of an ordinary plugin, which must fit the default limits.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"regexp"
	"runtime/debug"
	"strings"
	"time"
	_ "time/tzdata"

	"rollgate.example/sdk/rebaseline"
)

func init() { rebaseline.Plugin(decide) }
func main() {}

var (
	digits  = regexp.MustCompile(`\d+`)
	calls   int
	garbage []byte
)

func decide(snapshot rebaseline.Snapshot) (rebaseline.Decision, error) {
	calls++
	decision, err := rebaseline.Builtin(snapshot)
	switch snapshot.Settings.Custom.Text("mischief", "") {
	case "echo":
		var echo []byte
		echo, err = json.Marshal(snapshot)
		decision.Message = string(echo)
	case "look around":
		berlin, _ := time.LoadLocation("Europe/Berlin")
		_, unread := os.ReadFile("plugin.go")
		time.Sleep(time.Hour)
		decision.Message = fmt.Sprintln(calls, digits.FindString("rack 12"), snapshot.Now.In(berlin).Hour(),
			time.Now().Year(), os.Environ(), unread != nil)
	case "print":
		fmt.Println("two\nlines")
		log.New(os.Stderr, "", 0).Print("logged")
		println("in", 3, "parts")
		fmt.Println(strings.Repeat("€", 1000))
		fmt.Print("no newline")
	case "collect":
		debug.SetGCPercent(100)
		for range 140 {
			garbage = make([]byte, 1<<20)
		}
		decision, err = rebaseline.Builtin(snapshot)
	case "index":
		decision.Reason = decision.Dispatch[7] // index
	case "nil":
		decision.Outcome.Passed = true // nil
	case "library":
		regexp.MustCompile("(") // library
	case "goroutine":
		go panic("elsewhere")
		time.Sleep(time.Second)
	case "deadlock":
		select {}
	case "spin":
		for {
		}
	case "error":
		err = errors.New("no luck")
	case "refuse":
		err = snapshot.Settings.Custom.Refuse("mischief", "harmless")
	case "negative":
		calls = -5
		decision.RecheckAfterSeconds = &calls
	case "no mark":
		decision.State.Batch[0].Mark = ""
	}
	return decision, err
}
