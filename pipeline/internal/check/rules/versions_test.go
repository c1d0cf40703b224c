package rules

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
)

func TestBinaryVersions(t *testing.T) {
	for answer, want := range map[string]struct{ findings, unchecked int }{
		"Kubernetes v1.34.3+vendor": {0, 0},
		"Kubernetes v1.33.4":        {1, 0},
		"Kubernetes v1.34.30":       {1, 0},
		"Kubernetes v0.0.0-master":  {0, 1},
		"":                          {0, 1},
	} {
		r := Run(t.Context(), Subject{
			Binaries: []Version{{Program: "kubelet", Version: "1.34.3"}},
			Accepts:  func(context.Context, string, ...string) (string, error) { return answer, nil },
		})
		if len(r.Findings) != want.findings || len(r.Unchecked) != want.unchecked {
			t.Errorf("%q: got %+v", answer, r)
		}
	}
}

func TestGeneratedRemovals(t *testing.T) {
	const text = "apiVersion: admissionregistration.k8s.io/v1beta1\nkind: ValidatingAdmissionPolicy\n"
	s := Subject{Kubernetes: "1.33.4", View: deploy.View{Manifests: []deploy.Manifest{{Path: "m.yaml", Source: text, Text: text}}}}
	expect(t, Run(t.Context(), s).Findings)
	s.Kubernetes = fmt.Sprintf("1.%d.0", lastKnownMinor)
	r := Run(t.Context(), s)
	expect(t, r.Findings, "removed in Kubernetes 1.34")
	if len(r.Unchecked) > 0 {
		t.Errorf("within the table: %q", r.Unchecked)
	}
	s.Kubernetes = fmt.Sprintf("1.%d.0", lastKnownMinor+1)
	if r := Run(t.Context(), s); len(r.Unchecked) != 1 || !strings.Contains(r.Unchecked[0], "the table of APIs ends") {
		t.Errorf("beyond the table: %q", r.Unchecked)
	}
}
