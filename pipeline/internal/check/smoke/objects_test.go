package smoke

import (
	"slices"
	"testing"

	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
)

func TestObjectsComeOnceAndNeededOnesFirst(t *testing.T) {
	pod := "{apiVersion: v1, kind: Pod, metadata: {name: p}}\n"
	all, err := objects([]deploy.Manifest{
		{Text: pod + "---\n---\n{apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration}"},
		{Text: "# Nothing in this mode.\n"},
		{Text: pod + "---\n{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Namespace, metadata: {name: x}}]}"},
	})
	var kinds []string
	for _, o := range all {
		kinds = append(kinds, o.Kind)
	}
	if err != nil || !slices.Equal(kinds, []string{"Namespace", "Pod"}) {
		t.Errorf("got %v, %v", kinds, err)
	}
}
