package workspace

import (
	"os"
	"path/filepath"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/yamlfile"
	"github.com/caasrel/caasrel/spec"
)

// The files that users write.
const (
	ConfigName   = "caasrel.yaml"
	ManifestName = "component.yaml"
	LockName     = "caasrel.lock"
	// ClustersName lists the authorities of the clusters that `caasrel pki` has served.
	ClustersName = "caasrel.clusters"
	// RecordsDir keeps the records of named releases.
	RecordsDir = "releases"
)

// The names that keygen gives to keys.
const (
	CosignKeyName    = "cosign.key"
	CosignPublicName = "cosign.pub"
	RPMKeyName       = "rpm.asc"
	RPMPublicName    = "rpm.pub.asc"
)

// Config is caasrel.yaml. The doc tags become the JSON Schema's descriptions.
type Config struct {
	Pos          spec.Pos
	Version      int                  `yaml:"version" doc:"The format of this file: 1."`
	Components   []string             `yaml:"components" doc:"Further folders that hold components, such as submodules."`
	IgnoreSpecs  []string             `yaml:"ignoreSpecs" doc:"Globs of the specs and folders that are no components."`
	Registry     string               `yaml:"registry" doc:"Where images are pushed, as HOST/PATH."`
	Signing      Signing              `yaml:"signing" doc:"The signing keys."`
	Dists        []string             `yaml:"dists" doc:"The distributions to build RPMs for, such as el9, as with --dist."`
	BuildRoots   map[string]BuildRoot `yaml:"buildRoots" doc:"Each distribution's own tools, which build the specs that have BuildRequires or need Lua."`
	StoreRPMs    *bool                `yaml:"storeRPMs" doc:"Whether the registry keeps the RPMs too. The default is true."`
	Macros       map[string]string    `yaml:"macros" doc:"RPM macros for every spec, as with -D."`
	MacroFiles   []string             `yaml:"macroFiles" doc:"RPM macro files for every spec, as with --macros."`
	Values       map[string]any       `yaml:"values" doc:"Values for release-time templates, as with --set."`
	Mirrors      map[string]string    `yaml:"mirrors" doc:"Maps a URL or image prefix to a directory, URL or registry."`
	Lookaside    string               `yaml:"lookaside" doc:"The URL of dist-git's lookaside cache, for the archives that a spec's file named sources lists."`
	FirstRelease *int                 `yaml:"firstRelease" doc:"The release after a change of upstream version. The default is 1."`
	Compression  string               `yaml:"compression" enum:"gzip,zstd" doc:"The compression of new image layers. The default is gzip."`
	PassEnv      []string             `yaml:"passEnv" doc:"Variables that build scripts get although their names look like secrets."`
	Sandbox      Sandbox              `yaml:"sandbox" doc:"What every spec's code gets beyond its sources and the machine's programs, or false for no sandbox."`
	Volatile     []string             `yaml:"volatile" doc:"Macros and variables, such as a commit or a date, whose change needs no bump in any component."`
	Waive        []Waiver             `yaml:"waive" doc:"Findings of check that do not stop a release."`
	Advisories   []AdvisoryWaiver     `yaml:"advisories" doc:"Advisories that do not fail a scan, each for a reason and for a time."`
}

// Waiver lets the findings of a rule pass.
type Waiver struct {
	Pos    spec.Pos
	Rule   string `yaml:"rule,required" doc:"The rule's name."`
	File   string `yaml:"file" doc:"A glob that limits the waiver to some files."`
	Reason string `yaml:"reason,required" doc:"Why the finding is acceptable."`
}

// Signing names the keys: each a file, env://NAME, or a key in a KMS.
type Signing struct {
	Key     string   `yaml:"key" doc:"The cosign private key: a file, env://NAME, or a key in a KMS."`
	RPMKey  string   `yaml:"rpmKey" doc:"The OpenPGP private key for RPMs: a file, env://NAME, or a key in a KMS."`
	Trust   []string `yaml:"trust" doc:"Further cosign public keys whose releases are reused, such as those of earlier years."`
	Bundles bool     `yaml:"bundles" doc:"Also write sigstore bundles, which cosign 3 prefers, for the images and the record."`
	Revoked []string `yaml:"revoked" doc:"Stolen keys, as cosign or OpenPGP public keys. Nothing that they signed is reused or verifies."`
}

// Manifest is component.yaml: what a spec cannot say.
type Manifest struct {
	Pos       spec.Pos
	Version   int                 `yaml:"version" doc:"The format of this file: 1."`
	When      string              `yaml:"when" doc:"A condition on the values. While it is false, the component is not part of the release."`
	Dists     []string            `yaml:"dists" doc:"The only distributions that the component is for. Two specs may share a name if theirs differ."`
	Follows   string              `yaml:"follows" doc:"A component whose upstream version this one takes, and with which it is bumped."`
	Requires  []Requirement       `yaml:"requires" doc:"Versions that other components must have."`
	Pins      []Pin               `yaml:"pins" doc:"Other places that repeat this component's version."`
	Upstream  Upstream            `yaml:"upstream" doc:"Where newer upstream versions are listed."`
	Values    map[string]any      `yaml:"values" doc:"Defaults for the workspace's values."`
	Choices   map[string][]string `yaml:"choices" doc:"The allowed settings of a value, by its dotted path."`
	Templates []string            `yaml:"templates" doc:"Globs of files that are rendered at release time. The last suffix is dropped."`
	Sandbox   Sandbox             `yaml:"sandbox" doc:"What the spec's code gets beyond its sources and the machine's programs, or false for no sandbox."`
	Volatile  []string            `yaml:"volatile" doc:"Macros and variables, such as a commit or a date, whose change needs no bump."`
	BuildRoot *bool               `yaml:"buildRoot" doc:"Whether the spec is built in its distribution's build root. By default it is, if there is one and the spec has BuildRequires or needs Lua."`
	Images    []Image             `yaml:"images" doc:"The component's container images."`
}

// Requirement constrains another component's upstream version.
type Requirement struct {
	Pos       spec.Pos
	Component string `yaml:"component,required" doc:"The other component."`
	Version   string `yaml:"version,required" doc:"A semver constraint, such as >=3.4.0."`
	When      string `yaml:"when" doc:"A condition on the values."`
}

// Pin is a place that repeats a component's version.
type Pin struct {
	Pos   spec.Pos
	File  string `yaml:"file,required" doc:"The file, from the component's folder."`
	Match string `yaml:"match,required" doc:"Literal text, in whole words, with {version}, {release} or {tag} where that stands."`
}

// Upstream says where to look for newer versions.
type Upstream struct {
	Pos        spec.Pos
	Image      string `yaml:"image" doc:"A repository whose tags are versions. The default is the base image that carries the version."`
	URL        string `yaml:"url" doc:"A URL that gives a list of versions, JSON of releases or tags, or a page of links. With image, it is asked only if that fails."`
	Constraint string `yaml:"constraint" doc:"A semver constraint on the versions to take, such as ~1.34."`
}

// Image describes one container image.
type Image struct {
	Pos        spec.Pos
	Name       string            `yaml:"name,required" doc:"The image is pushed as REGISTRY/NAME:TAG."`
	Tag        string            `yaml:"tag" doc:"The tag. The default is the component's."`
	Base       string            `yaml:"base" doc:"An image reference, or scratch, which is the default."`
	From       string            `yaml:"from" doc:"Instead of a base: the name of another image of this release."`
	Archive    string            `yaml:"archive" doc:"Instead of a base: a docker save or OCI archive that %build made."`
	Carry      string            `yaml:"carry" doc:"A source name under which the spec gets this image, as an archive for docker load."`
	User       string            `yaml:"user" doc:"The user, and optionally the group, to run as."`
	WorkDir    string            `yaml:"workdir" doc:"The working directory."`
	Entrypoint []string          `yaml:"entrypoint" doc:"The program to run."`
	Cmd        []string          `yaml:"cmd" doc:"Its default arguments."`
	Env        map[string]string `yaml:"env" doc:"Environment variables."`
	Labels     map[string]string `yaml:"labels" doc:"Labels."`
	Ports      []string          `yaml:"ports" doc:"Exposed ports, such as 53/udp."`
	Install    []string          `yaml:"install" doc:"Names of RPMs to add, with all that they need beyond the base. A build root's dnf resolves them into the lock. No script runs."`
	Dist       string            `yaml:"dist" doc:"The distribution whose build root resolves install. It may be left out if there is only one build root."`
	Packages   []string          `yaml:"packages" doc:"Paths or URLs of .rpm, .deb or .apk files to unpack. No script runs, and no dependency is added."`
	Files      []ImageFile       `yaml:"files" doc:"Files to add."`
}

// ImageFile is a file, folder or link in an image.
type ImageFile struct {
	Pos    spec.Pos
	Src    string `yaml:"src" doc:"A file or folder, from the component's folder, or a URL."`
	Built  string `yaml:"built" doc:"Instead of src: a file or folder that the spec makes, from the folder that %build runs in, or below %{buildroot}."`
	Link   string `yaml:"link" doc:"Instead of src: the target of a symbolic link."`
	Dst    string `yaml:"dst,required" doc:"The absolute path in the image."`
	Mode   string `yaml:"mode" doc:"The octal mode. The default is 0644, or 0755 for a local file that is executable. What is built or unpacked keeps its own."`
	Owner  string `yaml:"owner" doc:"A numeric UID or UID:GID. The default is 0:0."`
	Unpack bool   `yaml:"unpack" doc:"Unpacks a tar or zip file into the folder dst."`
	Strip  int    `yaml:"strip" doc:"With unpack: how many leading folders to take off each path."`
	Caps   string `yaml:"caps" doc:"The file's capabilities as setcap takes them, such as cap_net_admin=ep."`
}

// loadOptional reads a file that need not exist into out.
func loadOptional(path string, out any) error {
	if _, err := os.Lstat(path); err != nil {
		return refuseMisnamed(path)
	}
	_, err := yamlfile.LoadVersioned(path, out)
	return err
}

// refuseMisnamed keeps a file from being passed over for its suffix.
func refuseMisnamed(path string) error {
	other := path[:len(path)-len("yaml")] + "yml"
	if _, err := os.Stat(other); err == nil {
		return problem.In(other, "is not read under this name").Hint("rename it to %s", filepath.Base(path))
	}
	return nil
}
