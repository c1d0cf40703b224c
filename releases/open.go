package releases

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/internal/textfile"
)

// Scheme starts the address of a record in a registry: oci://HOST/PATH:NAME.
const Scheme = "oci://"

// Release is a record that was read from Path. Its files are in Dir, or in its registry.
type Release struct {
	*Record
	Path, Dir string
	// Pruned is set by List and Prune, on a release of which the registry keeps only the record.
	Pruned bool
	// listedWith has the registry's index tags, if the release was found among them.
	listedWith []string
	// raw is the text of the record where it is now, and signed is what the signature covers.
	raw, signed, signature []byte
	// asRead is the text that was parsed. It differs from raw if a registry holds a record that was built for another.
	asRead []byte
	// store has the images. inFolder is set if that is the layout in Dir.
	store    *images.Store
	inFolder bool
	// inRegistry is set if the record itself was read from store.
	inRegistry bool
	// checked has the content of a part that Sign has checked and completed.
	checked *Draft
	// readApprovals is set once all approvals were read.
	readApprovals []approval
}

// Options say where a release's parts are found.
type Options struct {
	// Dir replaces the folder of its files.
	Dir     string
	Network images.Network
}

// Open reads a record: a file, the one in an output folder, a named one in
// releases/, or oci://HOST/PATH:NAME. It checks no signature.
func Open(ctx context.Context, path string, opts Options) (*Release, error) {
	if address, ok := strings.CutPrefix(path, Scheme); ok {
		return openInRegistry(ctx, address, opts)
	}
	r, err := openFile(path)
	if err != nil {
		return nil, err
	}
	r.Dir = cmp.Or(opts.Dir, r.Dir)
	if r.Registry == "" {
		r.useLayout()
		return r, nil
	}
	r.store, err = images.Registry(r.Registry, opts.Network)
	return r, err
}

func openInRegistry(ctx context.Context, address string, opts Options) (*Release, error) {
	location, name, _ := splitAddress(address)
	if name == "" {
		return nil, problem.Usage("%s names no release", redact.WithoutSecrets(Scheme+address)).Hint("write it as oci://registry.example.com/caas:2027.1")
	}
	registry, err := images.Registry(location, opts.Network)
	if err != nil {
		return nil, err
	}
	entry, err := (&index{registry: registry}).get(ctx, releaseTag(name))
	if err != nil {
		return nil, err
	}
	if entry == nil {
		return nil, problem.New("%s has no release %s", registry.Address(), name).Hint("`caasrel releases --registry %s` lists them", registry.Address())
	}
	// The signature covers the name, so a tag that was moved cannot pass one release off as another.
	if entry.release == nil || entry.release.Name != name {
		return nil, problem.New("%s leads to another record than that of release %s", registry.Reference(IndexRepository, releaseTag(name)), name).
			Hint("find out who moved the tag, and point it back")
	}
	entry.release.Path = Scheme + address
	entry.release.Dir = opts.Dir
	return entry.release, nil
}

// locateIn points a record at the registry that it was read from. A registry keeps
// the record as it was signed, which may name another.
func (r *Release) locateIn(registry *images.Store) {
	r.store = registry
	r.inRegistry = true
	if r.Registry != registry.Address() {
		r.Record = r.movedTo(registry.Address())
		r.raw = r.encode()
	}
}

func (r *Release) useLayout() {
	r.store = images.Layout(filepath.Join(r.Dir, LayoutDir))
	r.inFolder = true
}

func findFile(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		named := filepath.Join(filepath.Dir(path), "releases", filepath.Base(path)+".json")
		if _, err := os.Stat(named); err == nil {
			return named, nil
		}
		return path, nil
	}
	if info.IsDir() {
		return filepath.Join(path, RecordName), nil
	}
	// A pipe gives its content only once.
	if !info.Mode().IsRegular() {
		return path, nil
	}
	if head := (store.File{Path: path}).Head(262); len(head) == 262 && bytes.HasSuffix(head, []byte("ustar")) {
		return "", problem.In(path, "this is an archive, not a release record").Hint("`caasrel import` verifies and unpacks an export")
	}
	return path, nil
}

func openFile(path string) (*Release, error) { return openFileWith(path, parse) }

func openFileWith(path string, parse func(path string, raw []byte) (*Release, error)) (*Release, error) {
	path, err := findFile(path)
	if err != nil {
		return nil, err
	}
	data, err := textfile.ReadRaw(path)
	if err != nil {
		return nil, err
	}
	// A checkout may have changed the line ends. A record has none inside its strings.
	r, err := parse(path, []byte(textfile.Clean(data)))
	if err != nil {
		return nil, err
	}
	signature, err := safefile.Read(path + SignatureSuffix)
	if err == nil {
		r.signature = []byte(strings.TrimSpace(textfile.Clean(signature)))
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	r.Dir = filepath.Dir(path)
	if abs, err := filepath.Abs(r.Dir); err == nil && filepath.Base(abs) == "releases" && filepath.Base(path) != RecordName {
		r.Dir = filepath.Join(r.Dir, "..", "dist")
	}
	return r, nil
}

func parse(path string, raw []byte) (*Release, error) {
	r := &Release{Record: &Record{}, Path: path, raw: raw, asRead: raw}
	err := json.Unmarshal(raw, r.Record)
	switch {
	case r.Version > FormatVersion:
		return nil, problem.In(path, "the record has format version %d, and this caasrel reads up to %d", r.Version, FormatVersion).Hint("use a newer caasrel")
	case err != nil:
		return nil, problem.In(path, "this is not a release record: %w", err).Hint("name the %s that a build wrote", RecordName)
	case r.Version < 1 || r.Components == nil:
		return nil, problem.In(path, "this is not a release record: it lacks a version or components").Hint("name the %s that a build wrote", RecordName)
	}
	if name, ok := r.safeNames(); !ok {
		return nil, problem.In(path, "the record holds %q, which is no name that a build gives", name).Hint("get the record again from where it was built")
	}
	r.signed = r.signedText(raw)
	return r, nil
}

// complete reports whether encoding the record gives the text that was read. If not, as
// with fields that this version does not know, a copy of it would lose its signature.
func (r *Release) complete() bool {
	var read Record
	if err := json.Unmarshal(r.asRead, &read); err != nil {
		return false
	}
	return bytes.Equal(r.asRead, read.at(read.Registry).encode())
}

var (
	imageNameForm = regexp.MustCompile(`^\w[\w.-]*(/\w[\w.-]*)*$`)
	tagForm       = regexp.MustCompile(`^\w[\w.-]*$`)
	digestForm    = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)
)

func staysInside(path string) bool {
	return fs.ValidPath(path) && path != "." && !strings.ContainsAny(path, "\\\x00\r\n")
}

// safeNames finds a name that could lead out of a folder or a repository.
func (r *Record) safeNames() (culprit string, ok bool) {
	files := r.files()
	for _, c := range r.Components {
		files = append(files, c.Rendered...)
	}
	for _, f := range files {
		if !staysInside(f.File) {
			return f.File, false
		}
	}
	for _, rpm := range r.AllRPMs() {
		if rpm.Dist != "" && !tagForm.MatchString(rpm.Dist) {
			return rpm.Dist, false
		}
	}
	for _, dist := range r.Dists() {
		if !tagForm.MatchString(dist) {
			return dist, false
		}
	}
	for _, image := range r.Images() {
		if !imageNameForm.MatchString(image.Name) || !tagForm.MatchString(image.Tag) || !digestForm.MatchString(image.Digest) {
			return image.Name + ":" + image.Tag + "@" + image.Digest, false
		}
		for _, p := range image.Platforms {
			if !digestForm.MatchString(p.Digest) {
				return p.Digest, false
			}
		}
	}
	return "", true
}

// files returns the RPMs, their SBOMs, and what is left for signing.
func (r *Record) files() (all []File) {
	for _, rpm := range r.AllRPMs() {
		all = append(all, rpm.files()...)
	}
	return append(all, r.Unsigned.files()...)
}
