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
	"slices"
	"strings"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/internal/textfile"
)

// Release is a record that was read from Path. Its files are in Dir.
type Release struct {
	*Record
	Path, Dir string
	// raw is what was parsed, so that the signature is checked on the same bytes.
	raw []byte
	// place has the images. inFolder is set if that is the layout in Dir.
	place    *images.Place
	inFolder bool
}

// Options say where a release's parts are found.
type Options struct {
	// Dir replaces the folder of its files.
	Dir     string
	Network images.Network
}

// Open reads a record: a file, the one in an output folder, or a named one in
// releases/. It checks no signature.
func Open(_ context.Context, path string, opts Options) (*Release, error) {
	r, err := openFile(path)
	if err != nil {
		return nil, err
	}
	r.Dir = cmp.Or(opts.Dir, r.Dir)
	if r.Registry == "" {
		r.useLayout()
		return r, nil
	}
	r.place, err = images.Registry(r.Registry, opts.Network)
	return r, err
}

func (r *Release) useLayout() {
	r.place = images.Layout(filepath.Join(r.Dir, LayoutDir), nil)
	r.inFolder = true
}

func openFile(path string) (*Release, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, RecordName)
	} else if err != nil {
		named := filepath.Join(filepath.Dir(path), "releases", filepath.Base(path)+".json")
		if _, err := os.Stat(named); err == nil {
			path = named
		}
	} else if head := (store.File{Path: path}).Head(262); len(head) == 262 && bytes.HasSuffix(head, []byte("ustar")) {
		return nil, problem.In(path, "this is an archive, not a release record").Hint("`caasrel import` verifies and unpacks a bundle")
	}
	data, err := textfile.ReadRaw(path)
	if err != nil {
		return nil, err
	}
	// A checkout may have changed the line ends. A record has none inside its strings.
	r := &Release{Record: &Record{}, Path: path, Dir: filepath.Dir(path), raw: []byte(textfile.Clean(data))}
	switch err := json.Unmarshal(r.raw, r.Record); {
	case r.Version > FormatVersion:
		return nil, problem.In(path, "the record has format version %d, and this caasrel reads up to %d", r.Version, FormatVersion).Hint("use a newer caasrel")
	case err != nil:
		return nil, problem.In(path, "this is not a release record: %w", err).Hint("name the %s that a build wrote", RecordName)
	case r.Version < 1 || r.Components == nil:
		return nil, problem.In(path, "this is not a release record: it lacks a version or components").Hint("name the %s that a build wrote", RecordName)
	}
	if name, ok := r.soundNames(); !ok {
		return nil, problem.In(path, "the record holds %q, which is no name that a build gives", name).Hint("get the record again from where it was built")
	}
	if abs, err := filepath.Abs(r.Dir); err == nil && filepath.Base(abs) == "releases" && filepath.Base(path) != RecordName {
		r.Dir = filepath.Join(r.Dir, "..", "dist")
	}
	return r, nil
}

var (
	imageNameForm = regexp.MustCompile(`^\w[\w.-]*(/\w[\w.-]*)*$`)
	tagForm       = regexp.MustCompile(`^\w[\w.-]*$`)
	digestForm    = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)
)

func staysInside(path string) bool {
	return fs.ValidPath(path) && path != "." && !strings.ContainsAny(path, "\\\x00\r\n")
}

// soundNames finds a name that could lead out of a folder or a repository.
func (r *Record) soundNames() (culprit string, ok bool) {
	for _, f := range r.files() {
		if !staysInside(f.File) {
			return f.File, false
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

// files returns the RPMs and their SBOMs.
func (r *Record) files() (all []File) {
	for _, rpm := range r.RPMs() {
		if all = append(all, File{rpm.File, rpm.Blob}); rpm.SBOM != nil {
			all = append(all, *rpm.SBOM)
		}
	}
	return all
}

// at returns a copy of the record, with its images in another registry.
func (r *Record) at(registry string) *Record {
	moved := *r
	moved.Registry, moved.Components = registry, slices.Clone(r.Components)
	for i := range moved.Components {
		c := &moved.Components[i]
		c.Images = slices.Clone(c.Images)
		for j := range c.Images {
			c.Images[j].Locate(registry)
		}
	}
	return &moved
}

// checkSignature fails unless key signed the record. A promoted record may
// differ from the signed one only in where its images are.
func (r *Release) checkSignature(key *images.PublicKey) error {
	signature, err := os.ReadFile(r.Path + SignatureSuffix)
	if errors.Is(err, fs.ErrNotExist) {
		return problem.In(r.Path, "the record has no signature").Hint("keep %s beside it, or build with --key", filepath.Base(r.Path)+SignatureSuffix)
	} else if err != nil {
		return err
	}
	signed, intact := r.raw, true
	if r.BuiltFor != nil {
		original := r.at(*r.BuiltFor)
		original.BuiltFor = nil
		signed, intact = original.encode(), bytes.Equal(r.raw, r.at(r.Registry).encode())
	}
	switch {
	case intact && key.Signed(signed, strings.TrimSpace(textfile.Clean(signature))):
		return nil
	case r.Key != store.Digest(key.PEM):
		return problem.In(r.Path, "the record is not signed by this key").Hint("pass the cosign.pub of whoever built the release")
	}
	return problem.In(r.Path, "the record does not match its signature").Hint("it was edited: get it again from where it was built")
}
