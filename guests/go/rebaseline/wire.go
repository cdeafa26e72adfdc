package rebaseline

import (
	"structs"
	"time"

	"rollgate.example/sdk"
	"rollgate.example/sdk/internal/abi"
	"rollgate.example/sdk/internal/guest"
)

var statuses = []Status{
	StatusWaiting, StatusUnknown, StatusInProgress, StatusComplete,
	StatusErroring, StatusBlocked, StatusPaused, StatusDisabled,
}

var policy = guest.NewPolicy[Snapshot, Decision]("rebaseline",
	abi.Enum(StrategyFixed, StrategyLinear, StrategyExponential),
	abi.Enum(MarkPending, MarkSucceeded, MarkFailed, MarkRetrying),
	abi.InPlace[wireMember]("member"),
	abi.Via(fromWire, toWire),
)

// wireSnapshot has each distinct set of labels once.
type wireSnapshot struct {
	Now       time.Time            `json:"now"`
	Labels    sdk.Labels           `json:"labels"`
	LabelSets []sdk.Labels         `json:"label_sets"`
	Members   abi.List[wireMember] `json:"members"`
	Budget    Budget               `json:"budget"`
	State     *State               `json:"state"`
	Settings  Settings             `json:"settings"`
}

// wireMember is a member as it lies in memory. A fleet is too large to copy by reflection.
type wireMember struct {
	_                             structs.HostLayout
	name                          abi.String
	status                        uint8
	hasPrevious                   bool
	previous                      uint8
	unavailable, resumed, missing bool
	_                             [2]byte
	hasAge                        bool
	ageSeconds                    uint32
	labelSet                      uint32
}

func fromWire(wire wireSnapshot) Snapshot {
	given := wire.Members.Elements()
	members, ages := make([]Member, len(given)), make([]int, len(given))
	for index := range given {
		from, to := &given[index], &members[index]
		to.Name, to.Status, to.Labels = from.name.Text(), statuses[from.status], wire.LabelSets[from.labelSet]
		to.Unavailable, to.Resumed, to.Missing = from.unavailable, from.resumed, from.missing
		if from.hasPrevious {
			to.Previous = statuses[from.previous]
		}
		if from.hasAge {
			ages[index] = int(from.ageSeconds)
			to.AgeSeconds = &ages[index]
		}
	}
	return Snapshot{wire.Now, wire.Labels, members, wire.Budget, wire.State, wire.Settings}
}

// toWire gives every member the one empty set of labels, since the built-in policy reads none.
func toWire(snapshot Snapshot) wireSnapshot {
	abi.Writing("Snapshot.Members")
	list := abi.NewList[wireMember](len(snapshot.Members))
	members := list.Elements()
	for index := range members {
		from, to := &snapshot.Members[index], &members[index]
		to.name, to.status = abi.StringOf(from.Name), abi.Case(statuses, from.Status)
		to.unavailable, to.resumed, to.missing = from.Unavailable, from.Resumed, from.Missing
		if from.Previous != "" {
			to.hasPrevious, to.previous = true, abi.Case(statuses, from.Previous)
		}
		if from.AgeSeconds != nil {
			to.hasAge, to.ageSeconds = true, abi.U32(*from.AgeSeconds)
		}
	}
	return wireSnapshot{snapshot.Now, nil, []sdk.Labels{nil}, list, snapshot.Budget, snapshot.State, snapshot.Settings}
}
