package rollgate_test

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"net/http"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"rollgate.example/rollgate"
	"rollgate.example/rollgate/rebaseline"
	"rollgate.example/rollgate/revertgate"
	"rollgate.example/rollgate/supersession"
)

func TestTypesMatchTheSidecarsOpenAPIDocument(t *testing.T) {
	response, err := http.Get("http://" + address + "/openapi.json")
	must(t, err)
	defer response.Body.Close()
	var document struct {
		Components struct{ Schemas map[string]any }
	}
	must(t, json.NewDecoder(response.Body).Decode(&document))

	type compartments struct {
		Compartments map[string]rebaseline.Snapshot `json:"compartments"`
		// The client sends these in each snapshot.
		Generation *uint64   `json:"generation"`
		Now        time.Time `json:"now"`
	}
	type failure struct {
		Error rollgate.Error `json:"error"`
	}
	type page struct {
		Subjects []rollgate.SubjectSummary `json:"subjects"`
		Next     string                    `json:"next"`
	}
	// Where a subject stands is typed in the list, and not again in each policy's package.
	type described struct {
		supersession.Subject
		State  rollgate.SubjectState `json:"state"`
		Since  time.Time             `json:"since"`
		Reason string                `json:"reason"`
	}
	// A schema with several types has one alternative for each.
	types := map[string][]any{
		"Error":       {failure{}},
		"Status":      {rollgate.Status{}},
		"Subject":     {described{}},
		"SubjectPage": {page{}},
		// The client has no type for these. The tests of subjects send and read them.
		"SubjectEdited": {},
		"SubjectImport": {},
		"PackedMemory":  {},
		// It is for the command `show`.
		"SubjectStory":          {},
		"supersession.snapshot": {supersession.Snapshot{}},
		"supersession.apply":    {supersession.Snapshot{}},
		"supersession.answer":   {supersession.Answer{}},
		"supersession.applied":  {supersession.Answer{}},
		"rebaseline.snapshot":   {rebaseline.Snapshot{}},
		"rebaseline.apply":      {rebaseline.Snapshot{}, compartments{}},
		"rebaseline.answer":     {rebaseline.Answer{}},
		"rebaseline.applied":    {rebaseline.Answer{}, rebaseline.CompartmentsAnswer{}},
		"revert-gate.snapshot":  {revertgate.Snapshot{}},
		"revert-gate.apply":     {revertgate.Snapshot{}},
		"revert-gate.answer":    {revertgate.Answer{}},
		"revert-gate.applied":   {revertgate.Answer{}},
		// These wrap the schemas above. The tests of Step send and read them.
		"supersession.step":    {},
		"supersession.stepped": {},
		"rebaseline.step":      {},
		"rebaseline.stepped":   {},
		"revert-gate.step":     {},
		"revert-gate.stepped":  {},
	}
	schemas := document.Components.Schemas
	equal(t, "schemas", slices.Sorted(maps.Keys(types)), slices.Sorted(maps.Keys(schemas)))
	for name, values := range types {
		alternatives := []any{schemas[name]}
		if len(values) > 1 {
			alternatives = list(object(schemas[name])["oneOf"])
		}
		if len(values) > 0 && len(alternatives) != len(values) {
			t.Fatalf("%s has %d alternatives, and Go has %d", name, len(alternatives), len(values))
		}
		for i, value := range values {
			compare(t, name, reflect.TypeOf(value), shapeOf(alternatives[i]))
		}
	}
}

// shape is the union of a schema's alternatives, as Go has one struct for all kinds of effect.
type shape struct {
	types, formats, cases []string
	fields                map[string][]any
	// Of an array or a map.
	elements []any
}

func shapeOf(schemas ...any) shape {
	s := shape{fields: map[string][]any{}}
	for len(schemas) > 0 {
		schema := object(schemas[0])
		schemas = slices.Concat(schemas[1:], list(schema["oneOf"]), list(schema["anyOf"]), list(schema["allOf"]))
		if schema["items"] != nil && schema["additionalProperties"] != nil {
			// A list that may also be written as a map, which this client never does.
			schema = map[string]any{"type": "array", "items": schema["items"]}
		}
		s.types = union(s.types, schema["type"])
		s.formats = union(s.formats, schema["format"])
		s.cases = union(union(s.cases, schema["enum"]), schema["const"])
		for name, field := range object(schema["properties"]) {
			s.fields[name] = append(s.fields[name], field)
		}
		s.elements = append(s.elements, schema["items"], schema["additionalProperties"])
	}
	return s
}

func compare(t *testing.T, path string, goType reflect.Type, schema shape) {
	types := slices.DeleteFunc(slices.Clone(schema.types), func(name string) bool { return name == "null" })
	if len(types) == 0 && strings.HasPrefix(path, "Subject.") {
		return // The document leaves memory and the last answer open. The tests of Apply read them.
	}
	// Zero is a value of most numbers and records, so only a pointer can say "none". These are the exceptions.
	zeroIsNone := slices.Contains([]string{".revision", ".settings", ".labels", ".now"}, filepath.Ext(path))
	needsPointer := len(types) < len(schema.types) && (goType.Kind() == reflect.Struct || goType.ConvertibleTo(reflect.TypeFor[float64]()))
	if needsPointer && !zeroIsNone {
		t.Errorf("%s may be null, which %s cannot hold", path, goType)
	}
	if goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}

	if strings.HasSuffix(path, ".if_fenced") {
		return // An effect again, which the document leaves without a branch of its own.
	}

	var want string
	switch kind := goType.Kind(); {
	case goType == reflect.TypeFor[time.Time]():
		// The host also reads seconds since the epoch.
		want, types = "string", slices.DeleteFunc(types, func(name string) bool { return name == "number" || name == "integer" })
	case goType == reflect.TypeFor[rollgate.Labels]():
		want = "object"
	case kind == reflect.String:
		want = "string"
		equal(t, "cases of "+path, constantsOf(t, goType), schema.cases)
	case kind == reflect.Bool:
		want = "boolean"
	case kind == reflect.Slice:
		want = "array"
		compare(t, path+"[]", goType.Elem(), shapeOf(schema.elements...))
	case kind == reflect.Map:
		want = "object"
		compare(t, path+".*", goType.Elem(), shapeOf(schema.elements...))
	case kind == reflect.Struct:
		want = "object"
		var names []string
		for _, field := range reflect.VisibleFields(goType) {
			if field.Anonymous {
				continue
			}
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			names = union(names, name)
			compare(t, path+"."+name, field.Type, shapeOf(schema.fields[name]...))
		}
		// The document allows these in every policy's answer, and only rebaseline's has them.
		if !strings.HasPrefix(path, rebaseline.Policy) {
			for _, name := range []string{"ceiling", "progress", "may_drive"} {
				delete(schema.fields, name)
			}
		}
		equal(t, "fields of "+path, names, slices.Sorted(maps.Keys(schema.fields)))
	case kind == reflect.Int:
		want = "integer"
		equal(t, "width of "+path, []string{"uint"}, schema.formats) // An index.
	default:
		want = "integer"
		equal(t, "width of "+path, []string{kind.String()}, schema.formats)
	}
	equal(t, "type of "+path, []string{want}, types)
}

// constantsOf reads the source, since reflection cannot list the constants of a type.
func constantsOf(t *testing.T, enum reflect.Type) (cases []string) {
	folder, ours := strings.CutPrefix(enum.PkgPath(), reflect.TypeFor[rollgate.Client]().PkgPath())
	if !ours {
		return nil
	}
	paths, err := filepath.Glob("." + folder + "/*.go")
	must(t, err)
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		must(t, err)
		for node := range ast.Preorder(file) {
			if constant, ok := node.(*ast.ValueSpec); ok && len(constant.Values) == 1 {
				name, _ := constant.Type.(*ast.Ident)
				if literal, ok := constant.Values[0].(*ast.BasicLit); ok && name.String() == enum.Name() {
					text, err := strconv.Unquote(literal.Value)
					must(t, err)
					cases = union(cases, text)
				}
			}
		}
	}
	return cases
}

// union adds a string, or the strings of a list, to a sorted set.
func union(set []string, more any) []string {
	for _, value := range append([]any{more}, list(more)...) {
		if text, ok := value.(string); ok {
			set = append(set, text)
		}
	}
	slices.Sort(set)
	return slices.Compact(set)
}

func object(value any) map[string]any {
	fields, _ := value.(map[string]any)
	return fields
}

func list(value any) []any {
	elements, _ := value.([]any)
	return elements
}
