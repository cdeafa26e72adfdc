package main

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strconv"
	"sync"

	"rollgate.example/rollgate/supersession"
)

// The codes of the Gateway's refusals. The policy's defaults take the second as proof that nothing was registered.
const (
	codeStaleTerm  = "STALE_TERM"
	codeValidation = "POOL_VALIDATION"
)

// transitions gives each change its state before and after. An admission and a claim both need a
// preparing member, so only one of them can win.
var transitions = map[string][2]supersession.Member{
	"register": {supersession.MemberNotFound, supersession.MemberPreparing},
	"admit":    {supersession.MemberPreparing, supersession.MemberActive},
	"claim":    {supersession.MemberPreparing, supersession.MemberRetiring},
	"gone":     {supersession.MemberRetiring, supersession.MemberRetired},
	"drain":    {supersession.MemberActive, supersession.MemberRetired},
}

// gateway routes traffic to the member admitted last, and refuses changes from any term but its fence.
type gateway struct {
	mutex    sync.Mutex
	fence    uint64
	members  map[string]supersession.Member
	backends map[string]*url.URL
	serving  *url.URL
}

func newGateway() http.Handler {
	g := &gateway{members: map[string]supersession.Member{}, backends: map[string]*url.URL{}}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /fence", g.raiseFence)
	routes.HandleFunc("GET /members/{id}", g.read)
	routes.HandleFunc("POST /members/{id}/{change}", g.change)
	routes.HandleFunc("GET /{$}", g.route)
	return routes
}

func (g *gateway) raiseFence(w http.ResponseWriter, r *http.Request) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.fence = max(g.fence, termOf(r))
	fmt.Fprint(w, g.fence)
}

func (g *gateway) read(w http.ResponseWriter, r *http.Request) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	fmt.Fprint(w, g.member(r.PathValue("id")))
}

func (g *gateway) change(w http.ResponseWriter, r *http.Request) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	id := r.PathValue("id")
	states := transitions[r.PathValue("change")]
	backend, err := url.Parse(r.FormValue("backend"))
	switch {
	case termOf(r) != g.fence:
		http.Error(w, codeStaleTerm, http.StatusConflict)
	case err != nil || !slices.Contains(states[:], g.member(id)): // A change may be repeated.
		http.Error(w, codeValidation, http.StatusConflict)
	default:
		g.members[id] = states[1]
		switch states[1] {
		case supersession.MemberPreparing:
			g.backends[id] = backend
		case supersession.MemberActive:
			g.serving = g.backends[id]
		}
	}
}

func (g *gateway) route(w http.ResponseWriter, r *http.Request) {
	g.mutex.Lock()
	backend := g.serving
	g.mutex.Unlock()
	if backend == nil {
		http.Error(w, "nothing serves", http.StatusServiceUnavailable)
		return
	}
	httputil.NewSingleHostReverseProxy(backend).ServeHTTP(w, r)
}

func (g *gateway) member(id string) supersession.Member {
	return cmp.Or(g.members[id], supersession.MemberNotFound)
}

// termOf is zero, which is no term, if the call names none.
func termOf(r *http.Request) uint64 {
	term, _ := strconv.ParseUint(r.FormValue("term"), 10, 64)
	return term
}
