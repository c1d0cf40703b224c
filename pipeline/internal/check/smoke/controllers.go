package smoke

import (
	"context"
	"errors"
	"fmt"
	"net/http"
)

const (
	nodeName = "caasrel-smoke"
	nodeHead = `apiVersion: v1, kind: Node, metadata: {name: ` + nodeName + `}`
	nodeRoom = `status: {allocatable: {cpu: "4", memory: 8Gi, pods: "10"}, capacity: {cpu: "4", memory: 8Gi, pods: "10"}}`

	// No kubelet makes the node ready, so the pod tolerates every taint. Its image is never pulled.
	podSpec = `spec: {tolerations: [{operator: Exists}], containers: [{name: smoke, image: smoke.invalid/smoke}]}`

	podFormat        = `{apiVersion: v1, kind: Pod, metadata: {name: %[1]s, labels: {app: %[1]s}}, ` + podSpec + `}`
	deploymentFormat = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s}, spec: {
  selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s}}, ` + podSpec + `}}}`
)

func (all programs) hasControllers() bool {
	return len(all[controllerManager]) > 0 || len(all[scheduler]) > 0
}

// runControllers proves that the controller manager makes a pod, and that the scheduler binds it.
// It then stops them: they exit when a later step keeps them from renewing their leases.
func (c *cluster) runControllers(ctx context.Context) error {
	for _, r := range controllers {
		for _, p := range c.programs[r] {
			if err := c.processes.start(ctx, p); err != nil {
				return err
			}
		}
	}
	server := c.programs[apiServer][0]
	name := "caasrel-smoke"
	if server.earlier {
		name += "-earlier"
	}
	if err := c.createWorkload(ctx, name); err != nil {
		return &fault{server, fmt.Errorf("refuses a node or its workload: %w", err)}
	}
	for _, p := range c.programs[controllerManager] {
		if err := c.awaitPod(ctx, name, false); err != nil {
			return &fault{p, fmt.Errorf("gives a Deployment no pod: %w", err)}
		}
	}
	for _, p := range c.programs[scheduler] {
		if err := c.awaitPod(ctx, name, true); err != nil {
			return &fault{p, fmt.Errorf("does not bind a pod to a node: %w", err)}
		}
	}
	for _, r := range controllers {
		for _, p := range c.programs[r] {
			c.processes.stop(p)
			// This only spares a successor the wait for the lease to expire.
			_, _ = c.api.send(ctx, http.MethodDelete, "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/"+string(r), nil)
		}
	}
	return nil
}

// createWorkload makes a node and a Deployment, or a bare pod if no controller manager runs.
func (c *cluster) createWorkload(ctx context.Context, name string) error {
	if err := c.api.create(ctx, "ServiceAccount", "default", "default"); err != nil {
		return err
	}
	if err := c.api.put(ctx, "/api/v1/nodes/"+nodeName, "{"+nodeHead+"}"); err != nil {
		return err
	}
	if err := c.api.put(ctx, "/api/v1/nodes/"+nodeName+"/status", "{"+nodeHead+", "+nodeRoom+"}"); err != nil {
		return err
	}
	if len(c.programs[controllerManager]) == 0 {
		return c.api.put(ctx, "/api/v1/namespaces/default/pods/"+name, fmt.Sprintf(podFormat, name))
	}
	return c.api.put(ctx, "/apis/apps/v1/namespaces/default/deployments/"+name, fmt.Sprintf(deploymentFormat, name))
}

func (c *cluster) awaitPod(ctx context.Context, name string, bound bool) error {
	return eventually(ctx, func(ctx context.Context) error {
		var pods struct {
			Items []struct {
				Spec   struct{ NodeName string }
				Status struct{ Conditions []struct{ Message string } }
			}
		}
		if err := c.api.get(ctx, "/api/v1/namespaces/default/pods?labelSelector=app%3D"+name, &pods); err != nil {
			return err
		}
		if len(pods.Items) == 0 {
			return errors.New("none has appeared")
		}
		pod := pods.Items[0]
		if !bound || pod.Spec.NodeName == nodeName {
			return nil
		}
		if len(pod.Status.Conditions) > 0 {
			return errors.New(pod.Status.Conditions[0].Message)
		}
		return errors.New("it has not looked at the pod")
	})
}
