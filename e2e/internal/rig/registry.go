package rig

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"time"
)

// These ports lie below those that the kernel picks for other listeners and for connections.
const (
	firstPort = 11000
	portCount = 20000
)

var (
	// portOffset keeps two runs on one machine apart.
	portOffset = rand.Int64N(portCount)
	portsTried atomic.Int64
)

// FreeAddress returns a loopback address on which nothing listens. No parallel
// test gets the same one, so it stays free while a server starts.
func FreeAddress() (address string, err error) {
	for range 100 {
		address = fmt.Sprint("127.0.0.1:", firstPort+(portOffset+portsTried.Add(1))%portCount)
		var listener net.Listener
		if listener, err = net.Listen("tcp", address); err == nil {
			return address, listener.Close()
		}
	}
	return "", err
}

// Await waits until something listens on address.
func Await(address string) error {
	for range 2000 {
		if conn, err := net.Dial("tcp", address); err == nil {
			return conn.Close()
		}
		time.Sleep(10 * time.Millisecond)
	}
	return errors.New("nothing listens on " + address)
}

// StartRegistry runs docker-registry, the program in the registry:2 image, with
// its data in dir.
func StartRegistry(dir string) (address string, stop func(), err error) {
	if address, err = FreeAddress(); err != nil {
		return "", nil, err
	}
	config := filepath.Join(dir, "config.yml")
	text := fmt.Sprintf(`version: 0.1
log: {level: error, accesslog: {disabled: true}}
storage: {filesystem: {rootdirectory: %q}, delete: {enabled: true}}
http: {addr: %q, secret: test, relativeurls: true}
`, filepath.Join(dir, "data"), address)
	if err := os.WriteFile(config, []byte(text), 0o644); err != nil {
		return "", nil, err
	}
	cmd := exec.Command(Tool("docker-registry"), "serve", config)
	if err := cmd.Start(); err != nil {
		return "", nil, err
	}
	return address, func() { _ = cmd.Process.Kill(); _ = cmd.Wait() }, Await(address)
}
