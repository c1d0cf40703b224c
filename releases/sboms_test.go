package releases

import (
	"strings"
	"testing"

	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases/sbom"
)

func TestAnEarlierSBOMOfAnRPMGetsItsImageOrAGap(t *testing.T) {
	embeds := []Build{{RPMs: []string{"a.rpm"}, Embeds: map[string]string{"agent": "sha256:aa"}}}
	for _, c := range []struct {
		file, sha1 string
		builds     []Build
		size       int64
		want       string
	}{
		{"/agent.tar.xz", "", embeds, 900, "agent:1-2"},
		{"/agent-1.tar", "", nil, 900, "agent:1-2"},
		{"/agent-docs.tar", "small", embeds, 900, "gap"},
		{"/blob", "", embeds, 900, "gap"},
		{"/agent.tar", "", []Build{{}}, 900, "gap"},
		{"/blob", "", embeds, 10, ""},
		{"/agent.yaml", "small", embeds, 900, ""},
	} {
		r := &Release{Record: &Record{Components: []Component{{
			Builds: c.builds,
			RPMs:   []RPM{{File: "a.rpm", Blob: store.Blob{Size: c.size}}},
			Images: []Image{{Name: "agent", Tag: "1-2", Size: 1000}},
		}}}}
		files := []sbom.File{{Path: c.file, Facts: sbom.Facts{SHA1: c.sha1}}}
		all := []SBOM{
			{Artifact: "a.rpm", Platform: "x86_64", Document: []byte("{}"), subject: sbom.Subject{Files: files}},
			{Artifact: "agent:1-2", Platform: "linux/amd64", Document: []byte("{}"), subject: sbom.Subject{Packages: []sbom.Listed{{Name: "libweak"}}}},
			{Artifact: "agent:1-2", Platform: "linux/arm64", Document: []byte("{}"), subject: sbom.Subject{Packages: []sbom.Listed{{Name: "other"}}}},
		}
		r.inferCarriedImages(all)
		got := strings.Repeat("gap", len(all[0].Gaps))
		for _, p := range all[0].Packages() {
			got += p.Image
		}
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
