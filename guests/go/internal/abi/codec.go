// Package abi copies Go values to and from the memory layout of the WebAssembly component model, its canonical ABI.
//
// A Go type stands for a type of the contract:
//
//	bool, uint16, int, uint64, string   bool, u16, u32, u64, string
//	a slice                             list
//	a pointer                           option
//	a struct                            record, with the fields in the same order
//	a field tagged wit:"option"         option, with the zero value for none
//	a struct of fields wit:"case"       variant, whose case is the field that is not zero
//
// Other types need a [Mapping].
package abi

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"
)

// Codec reads and writes the values of one type.
type Codec struct {
	// The contract's type, written out in full.
	WIT         string
	size, align uintptr
	lift        func(from unsafe.Pointer, to reflect.Value)
	lower       func(from reflect.Value, to unsafe.Pointer)
}

// Lift reads a value. Its strings stay where they are.
func Lift[T any](codec *Codec, from unsafe.Pointer) T {
	var value T
	codec.lift(from, reflect.ValueOf(&value).Elem())
	return value
}

// Lower writes a value to new memory, and panics if the contract has no such value.
func Lower[T any](codec *Codec, value T) unsafe.Pointer {
	to := codec.Allocate()
	codec.lower(reflect.ValueOf(Keep(&value)).Elem(), to)
	return to
}

// Allocate returns room for one value.
func (codec *Codec) Allocate() unsafe.Pointer {
	return Allocate(codec.size, codec.align)
}

// Schema has the codec of each type that it has met.
type Schema map[reflect.Type]*Codec

// CodecOf returns the codec of T.
func CodecOf[T any](schema Schema) *Codec {
	return schema.codec(reflect.TypeFor[T]())
}

func (schema Schema) codec(t reflect.Type) *Codec {
	if schema[t] == nil {
		schema[t] = schema.derive(t)
	}
	return schema[t]
}

func (schema Schema) derive(t reflect.Type) *Codec {
	switch t.Kind() {
	case reflect.Bool:
		return scalar("bool", reflect.Value.SetBool, reflect.Value.Bool)
	case reflect.Uint16:
		return scalar("u16",
			func(to reflect.Value, number uint16) { to.SetUint(uint64(number)) },
			func(from reflect.Value) uint16 { return uint16(from.Uint()) })
	case reflect.Int:
		return scalar("u32",
			func(to reflect.Value, number uint32) { to.SetInt(int64(number)) },
			func(from reflect.Value) uint32 { return U32(int(from.Int())) })
	case reflect.Uint64:
		return scalar("u64", reflect.Value.SetUint, reflect.Value.Uint)
	case reflect.String:
		return scalar("string", func(to reflect.Value, s String) { to.SetString(s.Text()) }, checkedString)
	case reflect.Slice:
		return list(schema.codec(t.Elem()))
	case reflect.Pointer:
		return option(boxed(schema.codec(t.Elem())))
	case reflect.Struct:
		if t.Field(0).Tag.Get("wit") == "case" {
			return schema.variant(t)
		}
		return schema.record(t)
	}
	panic("the contract has no type for " + t.String())
}

// scalar is for a type that lies in memory as a T does.
func scalar[T any](wit string, set func(reflect.Value, T), get func(reflect.Value) T) *Codec {
	var zero T
	return &Codec{
		WIT: wit, size: unsafe.Sizeof(zero), align: unsafe.Alignof(zero),
		lift:  func(from unsafe.Pointer, to reflect.Value) { set(to, *(*T)(from)) },
		lower: func(from reflect.Value, to unsafe.Pointer) { *(*T)(to) = get(from) },
	}
}

func checkedString(from reflect.Value) String {
	if !utf8.ValidString(from.String()) {
		refuse("%q is not UTF-8", from.String())
	}
	return StringOf(from.String())
}

func list(element *Codec) *Codec {
	lift := func(to reflect.Value, list List[byte]) {
		to.Set(reflect.MakeSlice(to.Type(), int(list.length), int(list.length)))
		for index := range to.Len() {
			element.lift(unsafe.Add(nil, uintptr(list.address)+uintptr(index)*element.size), to.Index(index))
		}
	}
	lower := func(from reflect.Value) List[byte] {
		first := Allocate(uintptr(from.Len())*element.size, element.align)
		for index := range from.Len() {
			element.lower(from.Index(index), unsafe.Add(first, uintptr(index)*element.size))
		}
		return List[byte]{uint32(uintptr(first)), uint32(from.Len())}
	}
	return scalar("list<"+element.WIT+">", lift, lower)
}

// boxed is for a pointer that is not nil.
func boxed(target *Codec) *Codec {
	return &Codec{
		WIT: target.WIT, size: target.size, align: target.align,
		lift: func(from unsafe.Pointer, to reflect.Value) {
			to.Set(reflect.New(to.Type().Elem()))
			target.lift(from, to.Elem())
		},
		lower: func(from reflect.Value, to unsafe.Pointer) { target.lower(from.Elem(), to) },
	}
}

// option lies in memory as one byte, which says whether a value follows.
func option(some *Codec) *Codec {
	return &Codec{
		WIT: "option<" + some.WIT + ">", size: some.align + some.size, align: some.align,
		lift: func(from unsafe.Pointer, to reflect.Value) {
			if *(*bool)(from) {
				some.lift(unsafe.Add(from, some.align), to)
			}
		},
		lower: func(from reflect.Value, to unsafe.Pointer) {
			if !from.IsZero() {
				*(*bool)(to) = true
				some.lower(from, unsafe.Add(to, some.align))
			}
		},
	}
}

func (schema Schema) record(t reflect.Type) *Codec {
	type field struct {
		*Codec
		name   string
		offset uintptr
	}
	var fields []field
	var described []string
	record := &Codec{align: 1}
	for index := range t.NumField() {
		declared := t.Field(index)
		codec := schema.codec(declared.Type)
		if declared.Tag.Get("wit") == "option" {
			codec = option(codec)
		}
		offset := roundUp(record.size, codec.align)
		record.size, record.align = offset+codec.size, max(record.align, codec.align)
		fields = append(fields, field{codec, t.Name() + "." + declared.Name, offset})
		described = append(described, describe(declared, codec))
	}
	record.size = roundUp(record.size, record.align)
	record.WIT = "record{" + strings.Join(described, ",") + "}"
	record.lift = func(from unsafe.Pointer, to reflect.Value) {
		for index, field := range fields {
			field.lift(unsafe.Add(from, field.offset), to.Field(index))
		}
	}
	record.lower = func(from reflect.Value, to unsafe.Pointer) {
		for index, field := range fields {
			fieldBeingWritten = field.name
			field.lower(from.Field(index), unsafe.Add(to, field.offset))
		}
	}
	return record
}

// variant lies in memory as one byte for the case, and room for the largest value.
func (schema Schema) variant(t reflect.Type) *Codec {
	var cases []*Codec
	var described []string
	var largest, align uintptr
	for index := range t.NumField() {
		declared := t.Field(index)
		codec := schema.codec(declared.Type)
		if declared.Type.Kind() == reflect.Pointer {
			codec = boxed(schema.codec(declared.Type.Elem()))
		}
		largest, align = max(largest, codec.size), max(align, codec.align)
		cases = append(cases, codec)
		described = append(described, describe(declared, codec))
	}
	return &Codec{
		WIT: "variant{" + strings.Join(described, ",") + "}", size: align + roundUp(largest, align), align: align,
		lift: func(from unsafe.Pointer, to reflect.Value) {
			index := int(*(*uint8)(from))
			cases[index].lift(unsafe.Add(from, align), to.Field(index))
		},
		lower: func(from reflect.Value, to unsafe.Pointer) {
			set := 0
			for index, codec := range cases {
				if !from.Field(index).IsZero() {
					set++
					*(*uint8)(to) = uint8(index)
					codec.lower(from.Field(index), unsafe.Add(to, align))
				}
			}
			if set != 1 {
				refuse("%+v must have exactly one field set", from.Interface())
			}
		},
	}
}

func describe(field reflect.StructField, codec *Codec) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name + ":" + codec.WIT
}

func roundUp(size, align uintptr) uintptr {
	return (size + align - 1) / align * align
}

// Mapping adds a type to a schema. It comes after the mappings of the types that it contains.
type Mapping func(Schema)

// Enum maps a string type to an enum with these cases, in the contract's order.
func Enum[T ~string](cases ...T) Mapping {
	var names []string
	for _, name := range cases {
		names = append(names, string(name))
	}
	return func(schema Schema) {
		schema[reflect.TypeFor[T]()] = scalar("enum{"+strings.Join(names, ",")+"}",
			func(to reflect.Value, index uint8) { to.SetString(names[index]) },
			func(from reflect.Value) uint8 { return Case(names, from.String()) })
	}
}

// Case returns the number of an enum's case, and panics if there is no such case.
func Case[T ~string](cases []T, name T) uint8 {
	index := slices.Index(cases, name)
	if index < 0 {
		refuse("%q is none of %q", name, cases)
	}
	return uint8(index)
}

// Via maps T to the contract's type for Wire.
func Via[T, Wire any](fromWire func(Wire) T, toWire func(T) Wire) Mapping {
	return func(schema Schema) {
		wire := CodecOf[Wire](schema)
		schema[reflect.TypeFor[T]()] = &Codec{
			WIT: wire.WIT, size: wire.size, align: wire.align,
			lift: func(from unsafe.Pointer, to reflect.Value) {
				*to.Addr().Interface().(*T) = fromWire(Lift[Wire](wire, from))
			},
			lower: func(from reflect.Value, to unsafe.Pointer) {
				value := toWire(*from.Addr().Interface().(*T))
				wire.lower(reflect.ValueOf(&value).Elem(), to)
			},
		}
	}
}

// InPlace maps a [List], whose elements the caller reads and writes where they lie. It is for a list that may be long.
func InPlace[T any](elementWIT string) Mapping {
	return func(schema Schema) {
		schema[reflect.TypeFor[List[T]]()] = scalar("list<"+elementWIT+">",
			func(to reflect.Value, list List[T]) { *to.Addr().Interface().(*List[T]) = list },
			func(from reflect.Value) List[T] { return *from.Addr().Interface().(*List[T]) })
	}
}

// For the message of refuse. A plugin has one thread.
var fieldBeingWritten string

// Writing names the field that the caller is about to write by hand.
func Writing(field string) {
	fieldBeingWritten = field
}

func refuse(format string, arguments ...any) {
	panic(fieldBeingWritten + ": " + fmt.Sprintf(format, arguments...))
}
