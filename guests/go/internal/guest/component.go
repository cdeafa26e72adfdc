//go:build wasip1

package guest

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"unsafe"

	"rollgate.example/sdk/internal/abi"
)

// Go links every export of a package that is imported, and cannot name one at run time. So the module has one export
// and one import for all policies. `rollgate build` asks it what they are, and gives them their names in the contract.

//go:wasmexport rollgate_describe
func describe() unsafe.Pointer {
	return abi.Lower(abi.CodecOf[string](abi.Schema{}), exported.name)
}

//go:wasmexport rollgate_call
func call(arguments unsafe.Pointer) unsafe.Pointer {
	defer reportPanic()
	// Shows a last debug line that has no newline.
	defer syscall.Fsync(syscall.Stdout)
	return exported.call(arguments)
}

//go:wasmimport rollgate builtin
func callBuiltin(snapshot, result unsafe.Pointer)

//go:wasmimport rollgate:debug/output@1.0.0 panicked
func panicked(message string)

//go:wasmexport cabi_realloc
func reallocate(old unsafe.Pointer, oldSize, align, size uint32) unsafe.Pointer {
	block := abi.Allocate(uintptr(size), uintptr(align))
	if oldSize > 0 {
		copy(unsafe.Slice((*byte)(block), size), unsafe.Slice((*byte)(old), oldSize))
	}
	return block
}

// Builtin asks the built-in policy, which `rollgate build` puts in the same component.
func (policy *Policy[S, D]) Builtin(snapshot S) (decision D, err error) {
	if exported.name != fullName(policy.name, decideFunction) {
		panic("only a " + policy.name + " plugin can ask the built-in " + policy.name + " policy")
	}
	address := policy.decide.result.Allocate()
	callBuiltin(abi.Lower(policy.decide.arguments, snapshot), address)
	answer := abi.Lift[result[D]](policy.decide.result, address)
	if answer.Invalid != nil {
		return decision, answer.Invalid
	}
	return *answer.Value, nil
}

func reportPanic() {
	if value := recover(); value != nil {
		panicked(strings.ToValidUTF8(locate(fmt.Sprint(value)), "?"))
		os.Exit(2)
	}
}

// locate adds the line that panicked to a message and, if that is in another package, the line of main that led there.
func locate(message string) string {
	counters := make([]uintptr, 64)
	frames := runtime.CallersFrames(counters[:runtime.Callers(0, counters)])
	isLocated := false
	for frame, more := frames.Next(); more; frame, more = frames.Next() {
		isMain := strings.HasPrefix(frame.Function, "main.")
		switch {
		case isMachinery(frame.File):
		case isMain && isLocated:
			return fmt.Sprintf("%s (called from %s:%d)", message, frame.File, frame.Line)
		case isMain:
			return fmt.Sprintf("%s:%d: %s", frame.File, frame.Line, message)
		case !isLocated:
			message, isLocated = fmt.Sprintf("%s:%d: %s", frame.File, frame.Line, message), true
		}
	}
	return message
}

// isMachinery reports whether a file is of Go's runtime or of this SDK's internals, and so no help to an author.
func isMachinery(file string) bool {
	if strings.HasPrefix(file, "rollgate.example/sdk") {
		return strings.Contains(file, "/internal/")
	}
	return strings.HasPrefix(file, "runtime/") || strings.HasPrefix(file, "internal/") || !strings.Contains(file, "/")
}
