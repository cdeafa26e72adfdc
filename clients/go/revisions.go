package rollgate

import "sync"

// maxRemembered bounds the memory of a client whose subjects come and go. To forget one costs its
// next Apply two more requests.
const maxRemembered = 16384

// revisions remembers where each subject stood when this client last heard of it.
type revisions struct {
	mutex sync.Mutex
	calls uint64
	// By the subject's path.
	seen map[string]sighting
}

// sighting is a revision, and the call that saw it. Calls are numbered as they begin, from 1.
type sighting struct {
	revision uint64
	call     uint64
}

// begin numbers a new call. The sighting is zero for a subject that the client has not heard of.
func (r *revisions) begin(subject string) (call uint64, last sighting) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.calls++
	return r.calls, r.seen[subject]
}

// record keeps a sighting, and reports false if a call that began later has already made one.
func (r *revisions) record(subject string, latest sighting) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	last, known := r.seen[subject]
	if last.call > latest.call {
		return false
	}
	if !known && len(r.seen) >= maxRemembered {
		for other := range r.seen {
			delete(r.seen, other)
			break
		}
	}
	if r.seen == nil {
		r.seen = map[string]sighting{}
	}
	r.seen[subject] = latest
	return true
}
