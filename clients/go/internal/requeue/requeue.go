// Package requeue turns a decision's recheck_after_seconds into a controller's requeue.
package requeue

import "time"

// After is zero for no requeue, as in controller-runtime. So a recheck that is due at once gets a second.
func After(recheckAfterSeconds *uint32) time.Duration {
	if recheckAfterSeconds == nil {
		return 0
	}
	return time.Duration(max(*recheckAfterSeconds, 1)) * time.Second
}
