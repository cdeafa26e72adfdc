// Package rebaseline is for plugins and rules that decide which nodes a rollout works on next.
package rebaseline

import "rollgate.example/sdk"

// Plugin makes a function the program's plugin. Call it from init.
func Plugin(decide func(Snapshot) (Decision, error)) {
	policy.ExportPlugin(decide)
}

// Rules makes a function the program's rules, which say what a decision breaks. Call it from init.
// They are asked only about a decision that dispatches a node.
func Rules(check func(Snapshot, Decision) ([]sdk.Violation, error)) {
	policy.ExportRules(check)
}

// Builtin returns the built-in policy's decision. Under `go test` it runs `rollgate eval`, from the PATH or
// from ROLLGATE_BIN.
func Builtin(snapshot Snapshot) (Decision, error) {
	return policy.Builtin(snapshot)
}

// BuiltinAdmitting is [Builtin] with a say in who joins a new batch. It asks admit about each idle member in turn,
// for as long as the batch has room for it. If nobody is admitted, the reason is "nothing_ready".
func BuiltinAdmitting(snapshot Snapshot, admit func(Member) bool) (Decision, error) {
	decision, err := Builtin(snapshot)
	if err != nil || decision.Reason != "batch_started" {
		return decision, err
	}
	// The built-in policy took as many nodes as it could, so no other choice has more.
	decision.State.Batch = chooseBatch(snapshot, len(decision.State.Batch), admit)
	decision.Dispatch = nil
	for _, entry := range decision.State.Batch {
		decision.Dispatch = append(decision.Dispatch, entry.Name)
	}
	switch {
	case len(decision.Dispatch) > 0:
	case room(snapshot) == 0:
		decision.Reason = "unavailable_limit"
		decision.Message = "As many nodes are out of service as max_unavailable allows, so no more are started."
	default:
		decision.Reason, decision.Message = "nothing_ready", "No node can be worked on now."
	}
	return decision, nil
}

// chooseBatch takes waiting members first, then unknown ones. One that is out of service already needs no room.
func chooseBatch(snapshot Snapshot, size int, admit func(Member) bool) (batch []Entry) {
	room := room(snapshot)
	for _, status := range []Status{StatusWaiting, StatusUnknown} {
		for index := 0; index < len(snapshot.Members) && len(batch) < size; index++ {
			member := &snapshot.Members[index]
			if member.Status != status || (room == 0 && !member.Unavailable) || !admit(*member) {
				continue
			}
			if !member.Unavailable {
				room--
			}
			entry := Entry{Name: member.Name, Mark: MarkPending}
			// Only a pause made it idle, and its failure is scored already.
			if member.Resumed && member.Previous == StatusErroring {
				entry.Mark = MarkRetrying
			}
			batch = append(batch, entry)
		}
	}
	return batch
}

// room is how many more nodes max_unavailable lets a new batch take down.
func room(snapshot Snapshot) int {
	if snapshot.Settings.MaxUnavailable == nil {
		return len(snapshot.Members)
	}
	room := snapshot.Settings.MaxUnavailable.Of(len(snapshot.Members))
	for index := range snapshot.Members {
		if snapshot.Members[index].Unavailable {
			room--
		}
	}
	return max(room, 0)
}
