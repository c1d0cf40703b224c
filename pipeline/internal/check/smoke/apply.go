package smoke

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
)

type resource struct {
	Name, Kind string
	Namespaced bool
}

// api applies objects to the API server.
type api struct {
	client
	served map[string][]resource
}

func prefix(apiVersion string) string {
	if strings.Contains(apiVersion, "/") {
		return "/apis/" + apiVersion
	}
	return "/api/" + apiVersion
}

// discover finds the resource that holds o's kind.
func (a *api) discover(ctx context.Context, o object) (resource, error) {
	for fresh := false; ; fresh = true {
		for _, r := range a.served[o.APIVersion] {
			if r.Kind == o.Kind && !strings.Contains(r.Name, "/") {
				return r, nil
			}
		}
		if fresh {
			return resource{}, &refusal{http.StatusNotFound, fmt.Sprintf("it does not serve %s in %s", o.Kind, o.APIVersion)}
		}
		var list struct{ Resources []resource }
		data, err := a.call(ctx, prefix(o.APIVersion), nil)
		if err == nil {
			err = json.Unmarshal(data, &list)
		}
		if r := (*refusal)(nil); err != nil && (!errors.As(err, &r) || r.code != http.StatusNotFound) {
			return resource{}, err
		}
		a.served[o.APIVersion] = list.Resources
	}
}

func (a *api) apply(ctx context.Context, o object, dryRun bool) error {
	r, err := a.discover(ctx, o)
	if err != nil {
		return err
	}
	path := prefix(o.APIVersion)
	if r.Namespaced {
		path += "/namespaces/" + url.PathEscape(cmp.Or(o.Metadata.Namespace, "default"))
	}
	path += "/" + r.Name + "/" + url.PathEscape(o.Metadata.Name) + "?fieldManager=caasrel&force=true&fieldValidation=Strict"
	if dryRun {
		path += "&dryRun=All"
	}
	_, err = a.call(ctx, path, o.text)
	return err
}

// create makes an empty object of the core group, waiting for the server if need be.
func (a *api) create(ctx context.Context, kind, namespace, name string) error {
	o := object{APIVersion: "v1", Kind: kind}
	o.Metadata.Namespace = namespace
	o.Metadata.Name = name
	o.text = fmt.Appendf(nil, "{apiVersion: v1, kind: %s, metadata: {name: %q}}", kind, name)
	return eventually(ctx, func(ctx context.Context) error { return a.apply(ctx, o, false) })
}

// put applies YAML at a path, waiting for the server if need be.
func (a *api) put(ctx context.Context, path, text string) error {
	return eventually(ctx, func(ctx context.Context) error {
		_, err := a.call(ctx, path+"?fieldManager=caasrel&force=true", []byte(text))
		return err
	})
}

// applyAll tries every object as a dry run, and really makes those that others need.
func (a *api) applyAll(ctx context.Context, all []object) error {
	// No controller runs yet to give a namespace the account that its pods need.
	for _, namespace := range []string{"default", "kube-system", "kube-public"} {
		if err := a.create(ctx, "ServiceAccount", namespace, "default"); err != nil {
			return err
		}
	}
	for _, o := range all {
		err := a.apply(ctx, o, true)
		if err == nil && o.rank() < len(needed) {
			err = a.establish(ctx, o)
		}
		if r := (*refusal)(nil); errors.As(err, &r) {
			return problem.In(o.file, "cannot %s: kube-apiserver refuses %s %s: %w", stepApply, o.Kind, o.Metadata.Name, err).
				Hint("correct the manifest for the Kubernetes version that this release ships")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// establish makes o, and returns once other objects can use it.
func (a *api) establish(ctx context.Context, o object) error {
	o, err := o.withoutWebhook()
	if err == nil {
		err = a.apply(ctx, o, false)
	}
	switch {
	case err != nil:
		return err
	case o.Kind == "Namespace":
		return a.create(ctx, "ServiceAccount", o.Metadata.Name, "default")
	case o.Kind != "CustomResourceDefinition":
		return nil
	}
	var definition struct {
		Spec struct {
			Group    string
			Names    struct{ Kind string }
			Versions []struct {
				Name   string
				Served bool
			}
		}
	}
	if err := o.node.Decode(&definition); err != nil {
		return err
	}
	for _, v := range definition.Spec.Versions {
		custom := object{APIVersion: definition.Spec.Group + "/" + v.Name, Kind: definition.Spec.Names.Kind}
		if v.Served && err == nil {
			err = eventually(ctx, func(ctx context.Context) error {
				_, err := a.discover(ctx, custom)
				return err
			})
		}
	}
	return err
}
