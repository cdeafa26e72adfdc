package abi

import "unsafe"

const chunkBytes = 64 << 10

var (
	// The unused part of the newest chunk.
	next, end uintptr
	// Whatever the host or the built-in policy may hold an address of. The collector cannot see such an
	// address, and an author may turn it on.
	kept []unsafe.Pointer
)

// Allocate returns zeroed memory that is never freed, since an instance lives for one call. The host asks once for
// each string of a snapshot, which is too often for Go's own allocator.
func Allocate(size, align uintptr) unsafe.Pointer {
	start := (next + align - 1) &^ (align - 1)
	if start+size >= end {
		return allocateChunk(size)
	}
	next = start + size
	return unsafe.Add(nil, start)
}

func allocateChunk(size uintptr) unsafe.Pointer {
	words := max(size, chunkBytes)/8 + 1
	chunk := unsafe.Pointer(unsafe.SliceData(make([]uint64, words)))
	kept = append(kept, chunk)
	next, end = uintptr(chunk)+size, uintptr(chunk)+words*8
	return chunk
}

// Keep holds a value, and so all its strings, until the instance ends.
func Keep[T any](value *T) *T {
	kept = append(kept, unsafe.Pointer(value))
	return value
}

// List is a list as it lies in memory. T must have the layout of an element.
type List[T any] struct {
	address, length uint32
}

// NewList allocates a list of zeroed elements.
func NewList[T any](length int) List[T] {
	var element T
	address := Allocate(uintptr(length)*unsafe.Sizeof(element), unsafe.Alignof(element))
	return List[T]{uint32(uintptr(address)), uint32(length)}
}

// Elements returns the list itself, not a copy.
func (list List[T]) Elements() []T {
	return unsafe.Slice((*T)(unsafe.Add(nil, list.address)), list.length)
}

// String is a string as it lies in memory.
type String List[byte]

// StringOf points at the bytes of a text, which the caller must [Keep].
func StringOf(text string) String {
	if text == "" {
		return String{}
	}
	return String{uint32(uintptr(unsafe.Pointer(unsafe.StringData(text)))), uint32(len(text))}
}

// Text shares its bytes with the string.
func (s String) Text() string {
	return unsafe.String((*byte)(unsafe.Add(nil, s.address)), s.length)
}

// U32 returns a number as the contract has it, and panics if it does not fit.
func U32(number int) uint32 {
	if number != int(uint32(number)) {
		refuse("%d is not from 0 to 4294967295", number)
	}
	return uint32(number)
}
