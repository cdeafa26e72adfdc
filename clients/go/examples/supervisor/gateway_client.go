package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"rollgate.example/rollgate"
	"rollgate.example/rollgate/supersession"
)

// gatewayClient puts the Gateway's answers in the policy's terms.
type gatewayClient struct {
	url  string
	http *http.Client
}

// announce returns the fence.
func (g *gatewayClient) announce(ctx context.Context, term uint64) (uint64, error) {
	_, fence, err := send(ctx, g.http, http.MethodPost, fmt.Sprintf("%s/fence?term=%d", g.url, term))
	if err != nil {
		return 0, err
	}
	return strconv.ParseUint(fence, 10, 64)
}

// member is unknown after a failed read, and never "not found".
func (g *gatewayClient) member(ctx context.Context, id string) supersession.Member {
	status, state, err := send(ctx, g.http, http.MethodGet, g.url+"/members/"+id)
	if err != nil || status != http.StatusOK {
		return supersession.MemberUnknown
	}
	return supersession.Member(state)
}

func (g *gatewayClient) register(ctx context.Context, term uint64, id, backend string) (*supersession.Reply, error) {
	return g.post(ctx, fmt.Sprintf("/members/%s/register?term=%d&backend=%s", id, term, url.QueryEscape(backend)))
}

func (g *gatewayClient) change(ctx context.Context, term uint64, id, change string) error {
	_, err := g.post(ctx, fmt.Sprintf("/members/%s/%s?term=%d", id, change, term))
	return err
}

// post keeps a lost term, a refusal and silence apart: Execute gives up different steps for each.
func (g *gatewayClient) post(ctx context.Context, path string) (*supersession.Reply, error) {
	status, code, err := send(ctx, g.http, http.MethodPost, g.url+path)
	switch {
	case err != nil || status == http.StatusOK:
		return nil, err
	case code == codeStaleTerm:
		return nil, fmt.Errorf("%w: %s", rollgate.ErrFenced, code)
	}
	return &supersession.Reply{Status: uint16(status), Code: code}, fmt.Errorf("%w: %s", rollgate.ErrRejected, code)
}

func send(ctx context.Context, client *http.Client, method, address string) (status int, body string, err error) {
	request, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return 0, "", err
	}
	response, err := client.Do(request)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return response.StatusCode, strings.TrimSpace(string(text)), err
}
