package rollgate

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net"
	"os"
	"sync"

	"rollgate.example/rollgate/internal/child"
)

// memoryStore is the host's name for a store that ends with its process.
const memoryStore = "memory:"

// WithBinary names the host for [Start]: a path, or a name on the PATH. The default is rollgate.
func WithBinary(binary string) Option {
	return func(c *Client) { c.hostConfig.Binary = binary }
}

// WithStore says where the host of [Start] keeps what Apply remembers: a SQLite file or a postgres:// URL.
// The default is $ROLLGATE_STORE. With neither, the store is in memory, and every restart empties it.
func WithStore(store string) Option {
	return func(c *Client) { c.hostConfig.Store = store }
}

// WithPlugins has the host of [Start] follow the plugins of a folder, such as a mounted ConfigMap.
func WithPlugins(folder string) Option { return WithArguments("--plugins", folder) }

// WithArguments gives the host of [Start] more flags of `rollgate serve`, such as "--require", "rebaseline".
func WithArguments(arguments ...string) Option {
	return func(c *Client) { c.hostConfig.Arguments = append(c.hostConfig.Arguments, arguments...) }
}

// WithLogger receives the log of the host of [Start], and a line for each restart. The default is [slog.Default].
func WithLogger(logger *slog.Logger) Option {
	return func(c *Client) { c.hostConfig.Logger = logger }
}

// Start runs the host as a child of this process, and returns a client once it can decide. The context
// limits only that wait: the host runs until [Client.Close], or until this process ends in any way.
//
// No other process can make the host decide. On Linux, `rollgate subjects --server child` reaches it from the same
// container, as do show, reset and forget. After a crash or a hang it is started again, and calls wait for that.
// Start fails if the binary is missing or of the wrong version, or if the host refuses its store or its flags.
func Start(ctx context.Context, options ...Option) (*Client, error) {
	c, transport, err := newClient(options)
	if err != nil {
		return nil, err
	}
	c.base, c.token = "http://localhost", rand.Text()
	config := c.hostConfig
	config.Token = c.token
	config.Binary = cmp.Or(config.Binary, "rollgate")
	config.Store = cmp.Or(config.Store, os.Getenv("ROLLGATE_STORE"), memoryStore)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	if c.host, err = child.Start(ctx, *config); err != nil {
		return nil, fmt.Errorf("rollgate: cannot start the host: %w", err)
	}
	transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) { return c.host.Dial(ctx) }
	if config.Store == memoryStore {
		c.noStoreWarning = new(sync.Once)
	}
	return c, nil
}

// warnIfNoStore speaks up at the first Apply, since a controller that only decides needs no store.
func (c *Client) warnIfNoStore() {
	if c.noStoreWarning != nil {
		c.noStoreWarning.Do(func() {
			c.hostConfig.Logger.Warn("Rollgate has no store, so a restart forgets all that Apply remembers, even a stop; " +
				"set ROLLGATE_STORE or use rollgate.WithStore")
		})
	}
}

// awaitHost waits out a restart, for as long as one attempt may take.
func (c *Client) awaitHost(ctx context.Context) error {
	if c.host == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, c.http.Timeout)
	defer cancel()
	return c.host.Await(ctx)
}
