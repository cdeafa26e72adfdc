package child

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	maxComplaintBytes = 4096
	drainTimeout      = time.Second
)

// log passes a child's standard error on to a logger.
type log struct {
	// Closed when the child says that it listens. Until then its socket's name could be another's.
	listening chan struct{}
	ended     chan struct{}

	mutex sync.Mutex
	// The first lines that were not JSON: why the child could not start, or its panic.
	plain string
}

func relay(stderr io.ReadCloser, logger *slog.Logger) *log {
	l := &log{listening: make(chan struct{}), ended: make(chan struct{})}
	listens := sync.OnceFunc(func() { close(l.listening) })
	go func() {
		defer close(l.ended)
		defer stderr.Close()
		lines := bufio.NewScanner(stderr)
		lines.Buffer(nil, 1<<20)
		for lines.Scan() {
			level, message, attributes := l.parse(lines.Bytes())
			if message == "listening" {
				listens()
			}
			if message != "" {
				logger.LogAttrs(context.Background(), level, message, attributes...)
			}
		}
	}()
	return l
}

func (l *log) parse(line []byte) (level slog.Level, message string, attributes []slog.Attr) {
	var fields map[string]any
	if json.Unmarshal(line, &fields) != nil {
		l.mutex.Lock()
		defer l.mutex.Unlock()
		if len(l.plain) < maxComplaintBytes {
			l.plain += string(line) + "\n"
		}
		return slog.LevelError, string(line), nil
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		text, _ := fields[name].(string)
		switch name {
		case "timestamp":
		case "message":
			message = text
		case "level":
			if level.UnmarshalText([]byte(text)) != nil {
				level = slog.LevelDebug
			}
		default:
			attributes = append(attributes, slog.Any(name, fields[name]))
		}
	}
	return level, message, attributes
}

// drain waits for the last lines of a child that has ended, but not for a logger that hangs.
func (l *log) drain() {
	select {
	case <-l.ended:
	case <-time.After(drainTimeout):
	}
}

// complaint is what a child that has ended said in plain text.
func (l *log) complaint() string {
	l.drain()
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.plain
}
