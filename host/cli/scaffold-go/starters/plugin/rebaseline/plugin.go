// A Rollgate plugin for the rebaseline decision.
package main

import "rollgate.example/sdk/rebaseline"

func init() { rebaseline.Plugin(decide) }
func main() {}

// decide is the built-in plugin, but a batch has at most one node of a rack.
func decide(snapshot rebaseline.Snapshot) (rebaseline.Decision, error) {
	taken := map[string]bool{}
	return rebaseline.BuiltinAdmitting(snapshot, func(member rebaseline.Member) bool {
		rack := member.Labels["rack"]
		isFree := rack == "" || !taken[rack]
		taken[rack] = true
		return isFree
	})
}
