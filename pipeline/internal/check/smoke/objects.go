package smoke

import (
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
)

// object is one Kubernetes object of a manifest.
type object struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string
	Metadata   struct{ Name, Namespace string }

	file string
	node *yaml.Node
	text []byte
}

// needed are the kinds without which others are refused, in the order to make them.
var needed = []string{"Namespace", "CustomResourceDefinition", "PriorityClass", "ServiceAccount"}

func (o object) rank() int {
	if i := slices.Index(needed, o.Kind); i >= 0 {
		return i
	}
	return len(needed)
}

// objects lists each different object once, with those first that others need.
func objects(manifests []deploy.Manifest) ([]object, error) {
	var all []object
	for _, m := range manifests {
		nodes, err := m.Objects()
		if err != nil {
			return nil, err
		}
		for _, node := range nodes {
			if all, err = appendObject(all, m.Path, node); err != nil {
				return nil, problem.In(m.Path, "does not render to Kubernetes objects: %w", err).Hint("see the text with `caasrel render --file`")
			}
		}
	}
	slices.SortStableFunc(all, func(a, b object) int { return a.rank() - b.rank() })
	return all, nil
}

func appendObject(all []object, file string, node *yaml.Node) ([]object, error) {
	if node.Kind != yaml.MappingNode {
		return all, nil
	}
	o := object{file: file, node: node}
	err := node.Decode(&o)
	if err != nil {
		return nil, err
	}
	group, _, _ := strings.Cut(o.APIVersion, "/")
	// Programs read these from files; no server has them.
	if o.APIVersion+o.Kind == "" || strings.HasSuffix(group, ".config.k8s.io") {
		return all, nil
	}
	if o.APIVersion == "" || o.Kind == "" || o.Metadata.Name == "" {
		return nil, errors.New("an object lacks apiVersion, kind or metadata.name")
	}
	if o.text, err = yaml.Marshal(node); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(all, func(seen object) bool { return slices.Equal(seen.text, o.text) }) {
		return all, nil
	}
	return append(all, o), nil
}

// withoutWebhook drops a definition's conversion, which the API server would dial.
func (o object) withoutWebhook() (object, error) {
	var whole map[string]any // Users' own fields, with aliases resolved.
	err := o.node.Decode(&whole)
	if spec, ok := whole["spec"].(map[string]any); ok && spec["conversion"] != nil {
		delete(spec, "conversion")
		o.text, err = yaml.Marshal(whole)
	}
	return o, err
}
