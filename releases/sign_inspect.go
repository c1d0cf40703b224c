package releases

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/problem"
)

const (
	buildAgain      = "run `caasrel build --no-sign` again, and pass on its whole output folder"
	trustEarlierKey = "if an earlier key signed it, pass that key's cosign.pub as another --key"
)

// inspect refuses a folder that is not just what its record says. Nobody has
// signed that record, and a spec's scripts may have written it.
func (s Signing) inspect(ctx context.Context, part *Release) error {
	switch {
	case part.DryRun:
		return problem.In(part.Path, "this is the record of a dry run").Hint("use the output of `build --no-sign`, and not of a dry run")
	case part.Key != "":
		return s.admit(part)
	case part.Registry != "" || part.BuiltFor != nil || part.Dir == "":
		return problem.In(part.Path, "was pushed unsigned, and so its names are taken").Hint("bump its components, and run `build --no-sign --no-push`")
	case part.Unsigned == nil:
		return problem.In(part.Path, "was not built for signing elsewhere").Hint(buildAgain)
	case !part.complete():
		return problem.In(part.Path, "is not as this caasrel would have written it").Hint("use the same caasrel in both jobs, and leave the record as it is")
	}
	if name, ok := part.namesOnlyArtifacts(); !ok {
		return problem.In(part.Path, "the record holds %q, which is no name that a build gives", name).Hint(buildAgain)
	}
	if err := s.inspectFolder(part); err != nil {
		return err
	}
	faults := part.verifyContent(ctx, verifying{})
	files := part.Unsigned.files()
	for _, c := range part.Components {
		files = append(files, c.Rendered...)
	}
	for _, f := range files {
		faults.add(f.File, part.checkFile(ctx, f))
	}
	if len(faults) == 0 {
		faults = part.verifyFolder(ctx)
	}
	if len(faults) > 0 {
		return problem.In(part.Path, "the folder does not match its record:\n%w", faults.Err()).Hint(buildAgain)
	}
	return nil
}

// namesOnlyArtifacts finds a name under which publishing would write something other than an artifact.
func (r *Release) namesOnlyArtifacts() (culprit string, ok bool) {
	if r.Name != "" && !IsName(r.Name) {
		return r.Name, false
	}
	for _, rpm := range r.AllRPMs() {
		if !strings.HasSuffix(rpm.File, ".rpm") || !slices.Equal(rpm.files(), rpm.InDist(rpm.Dist).files()) {
			return rpm.File, false
		}
	}
	for _, image := range r.Images() {
		if image.Name == IndexRepository || reservedTag.MatchString(image.Tag) {
			return image.Name + ":" + image.Tag, false
		}
	}
	for _, base := range r.Unsigned.Bases {
		if _, _, known := r.Image(base.Image); !known && base.Image != IndexRepository || len(base.Documents) == 0 {
			return base.Digest, false
		}
		first := base.Documents[0].Digest
		isRoot := slices.ContainsFunc(r.Arches(), func(arch string) bool { return RootCopyKey(first, arch) == base.Digest })
		if first != base.Digest && !isRoot {
			return base.Digest, false
		}
	}
	return "", true
}

// inspectFolder refuses links and pipes. If the folder is also the output, it
// refuses all that the record does not list and that would get into a repository.
func (s Signing) inspectFolder(part *Release) error {
	inPlace := sameFolder(part.Dir, s.Dir)
	listed := map[string]bool{}
	for _, f := range part.files() {
		listed[f.File] = true
	}
	return fs.WalkDir(os.DirFS(part.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file := filepath.Join(part.Dir, name)
		if !entry.Type().IsRegular() {
			return problem.In(file, "is no regular file, and a build writes only those").Hint(buildAgain)
		}
		top, _, _ := strings.Cut(name, "/")
		if inPlace && !listed[name] && (top == RPMDir || top == historyDir) {
			return problem.In(file, "the record does not list it").Hint("pass another folder as --out, or build into an empty one, without --repo")
		}
		return nil
	})
}

func sameFolder(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

func (r *Release) blob(f File) images.Blob {
	return oci.FromFile("", filepath.Join(r.Dir, path.Clean(f.File)), f.Blob)
}
