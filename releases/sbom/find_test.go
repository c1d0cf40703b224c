package sbom

import (
	"strings"
	"testing"
)

func find(t *testing.T, s Subject, text string) []Held {
	t.Helper()
	q, err := ParseQuery(text)
	check(t, err)
	matches, _ := s.Find(q)
	return matches
}

func TestFindTakesAPackageAsAdvisoriesWriteIt(t *testing.T) {
	s := Subject{Files: []File{
		{Path: "/new", Facts: Facts{Modules: []Module{
			{stdlib, "go1.22.1 X:boringcrypto"}, {"golang.org/x/net", "v0.5.0"}, {"go.etcd.io/etcd/server/v3", "(devel)"},
			{"cloud.google.com/go", "v0.9.0"}, {"cloud.google.com/go/storage", "v1.0.0"}, {"github.com/Docker/docker", "v24.0.7+incompatible"},
		}}},
		{Path: "/old", Facts: Facts{Modules: []Module{{"cloud.google.com/go", "v0.1.0"}}}},
	}}
	for _, p := range []Package{
		{Type: Deb, Name: "bsdutils", Version: "1:2.38.1-5+b1", Source: "util-linux (2.38.1-6)"},
		{Type: RPM, Name: "openssl-libs", Version: "1:3.0.15-2.el9", Source: "openssl-3.0.15-2.el9.src.rpm"},
	} {
		s.Packages = append(s.Packages, p.listed(Distro{}))
	}
	// "~" marks what is no match, and is still shown.
	for want, queries := range map[string]string{
		"net@v0.5.0": `golang.org/x/net golang.org/x/net/html golang.org/x/net/... golang.org/x/... golang.org/x/net@0.5.0 golang.org/x/net/html@v0.5.0
			https://pkg.go.dev/golang.org/x/net@v0.5.0/html?tab=doc#Parse pkg.go.dev/golang.org/x/net/ pkg:golang/golang.org/x/net@v0.5.0?type=module#html
			pkg:golang/golang.org%2Fx%2Fnet vendor/golang.org/x/net/http2`,
		"~net@v0.5.0":                     "golang.org/x/net@v0.5.1 golang.org/x/net/v2 https://github.com/golang/net",
		"stdlib@go1.22.1 X:boringcrypto":  "stdlib net/http crypto/tls@1.22.1 go1.22.1 go@1.22 toolchain cmd/go pkg:golang/stdlib@v1.22.1 https://pkg.go.dev/net/http@go1.22.1",
		"~stdlib@go1.22.1 X:boringcrypto": "go1.2 stdlib@1.22.10",
		"v3@(devel)":                      "go.etcd.io/etcd/server go.etcd.io/etcd/server/v3/auth@v3.5.0 go.etcd.io/etcd/server/auth",
		"~v3@(devel)":                     "go.etcd.io/etcd etcd go.etcd.io/etcd/server/v4",
		"storage@v1.0.0 go@v0.1.0":        "cloud.google.com/go/storage/internal",
		"docker@v24.0.7+incompatible":     "github.com/docker/docker@24.0.7 https://github.com/docker/docker.git pkg:golang/github.com/docker/docker@v24.0.7%2Bincompatible",
		"bsdutils@1:2.38.1-5+b1":          "BSDutils bsdutils:amd64 bsdutils=2.38.1-5 util-linux@2.38.1-6 bsdutils_2.38.1-5+b1_amd64.deb debian/util-linux pkg:deb/debian/bsdutils@1%3A2.38.1-5%2Bb1?arch=amd64",
		"openssl-libs@1:3.0.15-2.el9":     "openssl@3.0.15 openssl@1:3.0.15-2.el9 openssl-3.0.15-2.el9.src.rpm openssl-libs-1:3.0.15-2.el9.x86_64 pkg:rpm/redhat/openssl@3.0.15-2.el9?epoch=1 pkg:generic/openssl",
		"~openssl-libs@1:3.0.15-2.el9":    "openssl@3.0.1 openssl@2:3.0.15 openssl-3.0.7-24.el9 pkg:deb/debian/openssl pkg:rpm/openssl@3.0.15?epoch=2",
		"":                                "ssl golang.org/x/network golang.org/x/text openssl-devel example.com/openssl",
	} {
		for text := range strings.FieldsSeq(queries) {
			q, err := ParseQuery(text)
			check(t, err)
			matches, others := s.Find(q)
			var got []string
			for i, h := range append(matches, others...) {
				short := h.Name[strings.LastIndex(h.Name, "/")+1:] + "@" + h.Version
				if i >= len(matches) {
					short = "~" + short
				}
				got = append(got, short)
			}
			if strings.Join(got, " ") != want {
				t.Errorf("%s finds %q, want %q", text, got, want)
			}
		}
	}
}

func TestWhatNoSBOMCouldListIsRefused(t *testing.T) {
	for _, text := range []string{"", "openssl 3.0", "openssl<3.1", "openssl>=3", "lib*", "a,b", "a@latest", "pkg:npm/left-pad", "pkg:", "https://packages.debian.org/openssl"} {
		if q, err := ParseQuery(text); err == nil {
			t.Errorf("%q was read as %+v", text, q)
		}
	}
	for text := range strings.FieldsSeq(`CVE-2024-45338 cve-2024-45338 GO-2024-3333 GHSA-w32m-9786-jp63 DSA-5764-1 RHSA-2024:1234 USN-6937-1
		openSUSE-SU-2024:0001-1 DEBIAN-CVE-2024-1 https://pkg.go.dev/vuln/GO-2024-3333 https://www.cve.org/CVERecord?id=CVE-2024-1`) {
		if !IsAdvisory(text) {
			t.Errorf("%s is taken for a package", text)
		}
	}
	for _, text := range []string{"tzdata-2024-1", "go-md2man", "github.com/a/go-2024-1", "ca-certificates-2024.2.69"} {
		if IsAdvisory(text) {
			t.Errorf("%s is taken for an advisory", text)
		}
	}
}
