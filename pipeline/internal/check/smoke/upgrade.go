package smoke

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
)

// datum is an object whose write was acknowledged.
type datum struct{ kind, name, value string }

func (d datum) path() string {
	return "/api/v1/namespaces/default/" + strings.ToLower(d.kind) + "s/" + d.name
}

// planUpgrade returns the steps that boot the earlier release and roll it to next.
// Both share their ports and folders, so a member finds its peers and its data
// only if it would on a host.
func (c *cluster) planUpgrade(from Release, next programs) ([]step, error) {
	earlier, err := plan(from, c.dir, true, c.ports)
	if err != nil {
		return nil, err
	}
	if err := earlier.moveToLoopback(c.ports); err != nil {
		return nil, err
	}
	c.programs = earlier
	steps := []step{{"start the earlier etcd", c.startEtcd}, {"start the earlier API server", c.startAPIServer}}
	if earlier.hasControllers() {
		steps = append(steps, step{"schedule a pod in the earlier release", c.runControllers})
	}
	steps = append(steps, step{"write data", func(ctx context.Context) error { return c.writeData(ctx, "earlier") }})
	for _, p := range next[member] {
		host := p.host.Name
		steps = append(steps, step{"upgrade " + host, func(ctx context.Context) error { return c.roll(ctx, host, earlier, next) }})
	}
	return append(steps, step{"read the data back", c.readData}), nil
}

// roll replaces one master's programs, and proves that the cluster takes a write.
func (c *cluster) roll(ctx context.Context, host string, earlier, next programs) error {
	c.programs = next
	for _, r := range []role{apiServer, proxy, member} {
		c.processes.stop(earlier.on(host, r))
	}
	for _, r := range []role{member, proxy} {
		if p := next.on(host, r); p != nil {
			if err := c.processes.start(ctx, p); err != nil {
				return err
			}
			if err := c.awaitEtcd(ctx, p); err != nil {
				return &fault{p, fmt.Errorf("is not ready: %w", err)}
			}
		}
	}
	if next.on(host, apiServer) != nil {
		if err := c.writePKI(); err != nil {
			return err
		}
		if err := c.startAPIServer(ctx); err != nil {
			return err
		}
	}
	return c.writeData(ctx, "after-"+strings.ToLower(host))
}

// writeData writes a Secret too, since that alone may be stored encrypted.
func (c *cluster) writeData(ctx context.Context, name string) error {
	for _, kind := range []string{"ConfigMap", "Secret"} {
		d := datum{kind, "caasrel-smoke-" + name, base64.StdEncoding.EncodeToString([]byte(rand.Text()))}
		text := fmt.Sprintf("{apiVersion: v1, kind: %s, metadata: {name: %q}, data: {value: %q}}", d.kind, d.name, d.value)
		if err := c.api.put(ctx, d.path(), text); err != nil {
			return &fault{c.programs[apiServer][0], fmt.Errorf("takes no write: %w", err)}
		}
		c.written = append(c.written, d)
	}
	return nil
}

func (c *cluster) readData(ctx context.Context) error {
	server := c.programs[apiServer][0]
	for _, d := range c.written {
		var stored struct{ Data struct{ Value string } }
		err := eventually(ctx, func(ctx context.Context) error {
			err := c.api.get(ctx, d.path(), &stored)
			if r, ok := errors.AsType[*refusal](err); ok && r.code == http.StatusNotFound {
				return nil // No wait brings it back.
			}
			return err
		})
		if err != nil {
			return &fault{server, fmt.Errorf("cannot read %s %s: %w", d.kind, d.name, err)}
		}
		if stored.Data.Value != d.value {
			lost := problem.New("the upgrade loses data: %s %s is no longer as it was written", d.kind, d.name)
			return problem.Locate(lost.Hint("keep the API server's `--etcd-prefix` and etcd's `--data-dir` as the earlier release has them"), server.pos)
		}
	}
	return nil
}
