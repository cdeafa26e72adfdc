package sidecar

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// Checkout returns the root of the Rollgate checkout that holds the working directory.
func Checkout() (string, error) {
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "clients", "go", "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", errors.Join(errors.New("run this inside a checkout of Rollgate"), err)
}

// Binary returns $ROLLGATE_BIN, or else the checkout's newest build.
func Binary() (string, error) {
	if path := os.Getenv("ROLLGATE_BIN"); path != "" {
		// Each package's tests run in a folder of their own.
		if !filepath.IsAbs(path) {
			return "", fmt.Errorf("ROLLGATE_BIN must be an absolute path, not %q", path)
		}
		return path, nil
	}
	root, err := Checkout()
	if err != nil {
		return "", err
	}
	var newest string
	var built time.Time
	for _, profile := range []string{"debug", "release"} {
		path := filepath.Join(root, "target", profile, "rollgate")
		if file, err := os.Stat(path); err == nil && file.ModTime().After(built) {
			newest, built = path, file.ModTime()
		}
	}
	if newest == "" {
		return "", errors.New("no rollgate binary in target/debug or target/release: run `cargo build`, or set ROLLGATE_BIN")
	}
	return newest, nil
}

// Plugin returns the path of a plugin that `./dev guests` builds.
func Plugin(name string) (string, error) {
	root, err := Checkout()
	if err != nil {
		return "", err
	}
	path := filepath.Join(root, "target", "plugins", name+".wasm")
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%w: run `./dev guests`", err)
	}
	return path, nil
}
