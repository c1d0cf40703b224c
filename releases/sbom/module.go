package sbom

import (
	"bytes"
	"debug/elf"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	"github.com/caasrel/caasrel/internal/safefile"
)

// Module is a Go module inside a binary.
type Module struct{ Path, Version string }

const (
	stdlib     = "stdlib"
	kubernetes = "k8s.io/kubernetes"
)

func (m Module) purl() string {
	version := m.Version
	if m.Path == stdlib {
		// Scanners compare 1.25.5, where Go says "go1.25.5 X:boringcrypto".
		version, _, _ = strings.Cut(strings.TrimPrefix(version, "go"), " ")
		version, _, _ = strings.Cut(version, "-X:")
	}
	if version == "" {
		return "pkg:golang/" + m.Path
	}
	return "pkg:golang/" + m.Path + "@" + url.QueryEscape(version)
}

// unversioned reports whether Go knew no release of the module when it built it.
func (m Module) unversioned() bool {
	return m.Version == "" || m.Version == "(devel)" || m.Version == "v0.0.0" || strings.HasPrefix(m.Version, "v0.0.0-")
}

// readProgram fills in Modules and Main, if the file is a Go program.
func (f *Facts) readProgram(file string) {
	info := readBuildInfo(file)
	if info == nil {
		if head := safefile.Head(file); bytes.HasPrefix(head, []byte(elf.ELFMAG)) && bytes.Contains(head, []byte("UPX!")) {
			f.Unread = "UPX has compressed a program"
		}
		return
	}
	f.Modules = []Module{{stdlib, info.GoVersion}}
	for _, m := range append(info.Deps, &info.Main) {
		if m.Replace != nil && m.Replace.Version != "" && m.Replace.Version != "(devel)" {
			m = m.Replace
		}
		if m.Path != "" {
			f.Modules = append(f.Modules, Module{m.Path, m.Version})
		}
	}
	f.Main = info.Main.Path
	if f.lacksVersion() {
		f.setVersion(stampedVersion(file, info))
	}
}

func (f *Facts) lacksVersion() bool {
	return slices.ContainsFunc(f.Modules, func(m Module) bool { return m.Path == f.Main && m.unversioned() })
}

// setVersion gives the program's own module a version, which may be "" for none.
func (f *Facts) setVersion(version string) {
	if version == "" {
		return
	}
	f.Modules = slices.Clone(f.Modules)
	for i, m := range f.Modules {
		fromSameTree := m.Version == "(devel)" || m.Version == "v0.0.0"
		switch {
		case m.Path == f.Main:
			f.Modules[i].Version = version
		case f.Main == kubernetes && fromSameTree && strings.HasPrefix(m.Path, "k8s.io/") && semver.Major(version) == "v1":
			// Kubernetes v1.X.Y publishes the modules of its staging folder as v0.X.Y.
			f.Modules[i].Version = "v0" + strings.TrimPrefix(version, "v1")
		}
	}
}

// versionFor returns text as a version of a module, or "" if it cannot be one.
func versionFor(modulePath, text string) string {
	version := "v" + strings.TrimPrefix(text, "v")
	whole := semver.IsValid(version) && strings.HasPrefix(version, semver.Canonical(version))
	if !whole || (Module{Version: version}).unversioned() {
		return ""
	}
	// A path with no suffix may have any major version, as etcd 3.4 has.
	if _, major, _ := module.SplitPathVersion(modulePath); major != "" && module.CheckPathMajor(version, major) != nil {
		return ""
	}
	return version
}

// repositoryName returns etcd for go.etcd.io/etcd/server/v3, and coredns for github.com/coredns/coredns.
func repositoryName(modulePath string) string {
	prefix, _, _ := module.SplitPathVersion(modulePath)
	elements := strings.Split(prefix, "/")
	position := 1
	if slices.Contains([]string{"github.com", "gitlab.com", "bitbucket.org", "codeberg.org"}, elements[0]) {
		position = 2
	}
	return elements[min(position, len(elements)-1)]
}

// Component says which programs are a component's own, and what version they have.
type Component struct {
	// Names are those that its programs' repository may have.
	Names   []string
	Version string
}

// Stamp returns a file's facts, with the component's version if it is one of its own programs and states none.
func (c Component) Stamp(f Facts) Facts {
	isOwn := func(name string) bool { return strings.EqualFold(name, repositoryName(f.Main)) }
	if f.lacksVersion() && slices.ContainsFunc(c.Names, isOwn) {
		f.setVersion(versionFor(f.Main, c.Version))
	}
	f.Images = slices.Clone(f.Images)
	for i := range f.Images {
		files := slices.Clone(f.Images[i].Files)
		for j := range files {
			files[j].Facts = c.Stamp(files[j].Facts)
		}
		f.Images[i].Files = files
	}
	return f
}
