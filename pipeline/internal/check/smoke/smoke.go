// Package smoke proves a release by booting it: its control plane runs on loopback
// with the flags of the shipped roles, and is given the shipped manifests.
package smoke

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/pipeline/internal/pki"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
)

// Release is a release to boot.
type Release struct {
	// View is rendered strictly for Cluster's masters, whose addresses are never dialled.
	View    deploy.View
	Cluster pki.Cluster
	// Programs has each executable's path by its name. etcd and kube-apiserver must be there.
	Programs map[string]string
}

// Input says what to boot, and where.
type Input struct {
	Release
	// From, if set, boots first, and is then upgraded to Release.
	From *Release
	// Dir is an empty scratch folder, which the caller removes.
	Dir string
	Env []string
}

// Result lists the steps that passed.
type Result struct {
	Steps []Step `json:"steps"`
}

// Step is one passed step.
type Step struct {
	Name    string  `json:"name"`
	Seconds float64 `json:"seconds"`
}

const stepApply = "apply the manifests"

// cluster is the control plane under test.
type cluster struct {
	dir   string
	names pki.Cluster
	ports *ports
	// programs are those of the release that runs, or that it is being rolled to.
	programs  programs
	processes *processes
	objects   []object
	api       *api
	// written is the data that must outlast an upgrade.
	written []datum
}

type step struct {
	name string
	run  func(context.Context) error
}

// Run boots the release. No process that it starts outlives it.
func Run(ctx context.Context, in Input) (Result, error) {
	result := Result{Steps: []Step{}}
	c, steps, err := prepare(in)
	if err != nil {
		return result, err
	}
	alive, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	c.processes = &processes{env: environment(in.Env), abort: abort, started: map[*program]*running{}}
	defer c.processes.stopAll()

	for _, step := range steps {
		began := time.Now()
		err := progress.Do(alive, step.name, func(stepCtx context.Context) error {
			err := step.run(stepCtx)
			if alive.Err() != nil {
				err = context.Cause(alive)
			}
			return c.explain(step.name, err)
		})
		if err != nil {
			return result, err
		}
		result.Steps = append(result.Steps, Step{step.name, float64(time.Since(began).Milliseconds()) / 1000})
	}
	return result, nil
}

// prepare does all that needs no process, so that bad input fails at once.
func prepare(in Input) (*cluster, []step, error) {
	dir, err := filepath.Abs(in.Dir)
	if err != nil {
		return nil, nil, err
	}
	c := &cluster{dir: dir, names: in.Cluster, ports: newPorts(in.Cluster.Hosts)}
	defer c.ports.release()
	if c.objects, err = objects(in.View.Manifests); err != nil {
		return nil, nil, err
	}
	next, err := plan(in.Release, dir, false, c.ports)
	if err != nil {
		return nil, nil, err
	}
	c.programs = next
	steps := []step{{"start etcd", c.startEtcd}, {"start the API server", c.startAPIServer}}
	if in.From != nil {
		if steps, err = c.planUpgrade(*in.From, next); err != nil {
			return nil, nil, fmt.Errorf("the earlier release: %w", err)
		}
	}
	if err := next.moveToLoopback(c.ports); err != nil {
		return nil, nil, err
	}
	steps = append(steps, step{stepApply, c.applyManifests})
	if next.hasControllers() {
		steps = append(steps, step{"schedule a Deployment's pod", c.runControllers})
	}
	return c, append(steps, step{"write without the first etcd member", c.loseMember}), c.writePKI()
}

// writePKI has the kubeconfigs name the API server on loopback, since no load balancer runs.
func (c *cluster) writePKI() error {
	server := c.programs[apiServer][0]
	port, err := strconv.Atoi(server.local.Value("secure-port"))
	if err != nil || port == 0 {
		return server.pos.Errorf("%s has no secure port", server).Hint("set the program's `--secure-port`")
	}
	c.names.EndpointHost = loopback
	c.names.EndpointPort = port
	c.names.OwnBalancer = false
	_, err = pki.Write(context.Background(), c.dir, c.names)
	return err
}

func (c *cluster) startEtcd(ctx context.Context) error {
	// Members come first, because a proxy that finds none backs off.
	for _, r := range []role{member, proxy} {
		for _, p := range c.programs[r] {
			if err := c.processes.start(ctx, p); err != nil {
				return err
			}
		}
		for _, p := range c.programs[r] {
			if err := c.awaitEtcd(ctx, p); err != nil {
				return &fault{p, fmt.Errorf("is not ready: %w", err)}
			}
		}
	}
	return nil
}

func (c *cluster) awaitEtcd(ctx context.Context, p *program) error {
	if p.role == proxy {
		return eventually(ctx, func(ctx context.Context) error {
			conn, err := dial(ctx, "tcp", p.local.Value("listen-addr"))
			if err != nil {
				return err
			}
			return conn.Close()
		})
	}
	config, err := pki.EtcdTLS(c.dir, p.host)
	if err != nil {
		return err
	}
	base, _, _ := strings.Cut(p.local.Value("listen-client-urls"), ",")
	return await(ctx, newClient(strings.TrimSuffix(base, "/"), config), "/health")
}

func await(ctx context.Context, c client, path string) error {
	defer c.http.CloseIdleConnections()
	return eventually(ctx, func(ctx context.Context) error {
		_, err := c.call(ctx, path, nil)
		return err
	})
}

func (c *cluster) startAPIServer(ctx context.Context) error {
	p := c.programs[apiServer][0]
	config, err := pki.AdminTLS(c.dir)
	if err != nil {
		return err
	}
	c.api = &api{newClient("https://"+loopback+":"+p.local.Value("secure-port"), config), map[string][]resource{}}
	if err := c.processes.start(ctx, p); err != nil {
		return err
	}
	if err := await(ctx, c.api.client, "/readyz"); err != nil {
		return &fault{p, fmt.Errorf("is not ready: %w", err)}
	}
	return nil
}

func (c *cluster) applyManifests(ctx context.Context) error {
	err := c.api.applyAll(ctx, c.objects)
	if placed := (*problem.Error)(nil); err != nil && !errors.As(err, &placed) {
		return &fault{c.programs[apiServer][0], fmt.Errorf("fails: %w", err)}
	}
	return err
}

func (c *cluster) loseMember(ctx context.Context) error {
	c.processes.stop(c.programs[member][0])
	if err := c.api.create(ctx, "ConfigMap", "default", "caasrel-smoke"); err != nil {
		return &fault{c.programs[apiServer][0], fmt.Errorf("does not turn to etcd's other members: %w", err)}
	}
	return nil
}
