package sbom

import (
	"encoding/json"
	"testing"
	"time"
)

func TestJoinedPredicatesEqualThoseOfOneBuild(t *testing.T) {
	must := func(data json.RawMessage, err error) json.RawMessage {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	describe := func(hex string) Subject {
		return Subject{Name: "team/app", Version: "1.2.3", Digest: "sha256:" + hex, PURL: "pkg:oci/app@sha256%3A" + hex}
	}
	created := time.Unix(1700000000, 0)
	index := describe("ff")
	var documents, provenances []json.RawMessage
	for _, hex := range []string{"aa", "bb"} {
		file := File{Path: "/bin/app"}
		file.Digest = "sha256:1" + hex
		file.SHA1 = "2" + hex
		file.Modules = []Module{{Path: "example.com/shared", Version: "v1.0.0"}, {Path: "example.com/" + hex, Version: "v2.0.0+incompatible"}}
		image := describe(hex)
		image.Comment = "A layer is not listed.\n"
		image.Files = []File{file}
		image.Container = true
		image.System = Listed{Name: "debian", Version: "12"}
		image.Packages = []Listed{{Name: "libc6", Version: "2.36-9", PURL: "pkg:deb/debian/libc6@2.36-9?arch=" + hex, Source: "glibc 2.36-9"}}
		index.Parts = append(index.Parts, image)
		documents = append(documents, must(SPDX(image, created)))
		provenances = append(provenances, must(Provenance(Parameters{"app", "1-1", "app", []string{hex}}, Environment{Sandbox: map[string]string{"aa": "landlock", "bb": "namespaces"}[hex], Network: hex == "bb"}, map[string]string{hex: "sha256:" + hex})))
	}
	if got, want := must(Join(SPDXType, index.Digest, documents)), must(SPDX(index, created)); string(got) != string(want) {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	want := must(Provenance(Parameters{"app", "1-1", "app", []string{"aa", "bb"}}, Environment{Sandbox: "landlock", Network: true}, map[string]string{"aa": "sha256:aa", "bb": "sha256:bb"}))
	if got := must(Join(ProvenanceType, index.Digest, provenances)); string(got) != string(want) {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if _, err := Join(SPDXType, index.Digest, []json.RawMessage{[]byte("{}")}); err == nil {
		t.Error("an empty SBOM was joined")
	}
}
