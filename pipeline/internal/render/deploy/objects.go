package deploy

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/caasrel/caasrel/internal/yamlfile"
)

// Objects parses the manifest, and returns its documents with each List replaced by its items.
func (m Manifest) Objects() ([]*yaml.Node, error) {
	docs, err := yamlfile.Parse(m.Path, m.Text)
	if err != nil {
		return nil, err
	}
	return FlattenLists(docs), nil
}

// FlattenLists replaces each List, such as a PodList, by its items, at any depth.
func FlattenLists(nodes []*yaml.Node) []*yaml.Node {
	var objects []*yaml.Node
	for _, n := range nodes {
		items := yamlfile.Get(n, "items")
		if items != nil && strings.HasSuffix(yamlfile.Text(n, "kind"), "List") {
			objects = append(objects, FlattenLists(yamlfile.Items(items))...)
		} else {
			objects = append(objects, n)
		}
	}
	return objects
}
