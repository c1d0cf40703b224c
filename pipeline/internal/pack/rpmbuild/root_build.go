package rpmbuild

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/sandbox"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmfile"
	"github.com/caasrel/caasrel/pipeline/internal/pack/unpack"
	"github.com/caasrel/caasrel/releases/rpmchunk"
	"github.com/caasrel/caasrel/releases/sbom"

	"github.com/caasrel/caasrel/images/oci"
)

// RunInRoot is Run for a spec that a build root builds.
func RunInRoot(ctx context.Context, cache *store.Store, scratch string, req RootRequest) (Result, error) {
	const kind = "rpmbuild -bb"
	key := req.keyFor(kind)
	if result, ok := req.fromRelease(cache, key); ok && !req.Rebuild {
		return result, nil
	}
	isIntact := func(r Result) bool { return r.intact(cache) }
	result, err := cachedInRoot(ctx, cache, scratch, req, kind, isIntact, func(b *rootBuild) (Result, error) { return b.run(ctx) })
	if err != nil || !req.environment().Network {
		return result, err
	}
	return cachedBuild{Result: result, Expanded: expansionOf(req.Spec, nil)}.uncachedResult(key), nil
}

func (b *rootBuild) run(ctx context.Context) (result Result, err error) {
	result = Result{Environment: b.request.environment(), Kept: map[string]store.Blob{}, Trees: map[string][]unpack.Entry{}}
	keeps := len(b.Keep)+len(b.KeepTrees) > 0
	if keeps {
		if err := b.findFolders(ctx); err != nil {
			return result, err
		}
	}
	args := []string{"-bb", "--noclean"}
	if b.NoDeps {
		args = append(args, "--nodeps")
	}
	if b.NoCheck {
		args = append(args, "--nocheck")
	}
	if _, err := b.root.Run(ctx, b.command("rpmbuild", append(args, b.specPath())...)); err != nil {
		return result, b.explain("rpmbuild", err)
	}
	if err := errors.Join(b.keepBuilt(ctx, &result), b.keepInstalled(ctx, &result)); err != nil || !b.Pack {
		return result, err
	}
	files, err := b.written(ctx)
	if err != nil {
		return result, err
	}
	if len(files) == 0 {
		return result, problem.New("rpmbuild wrote no package").Hint("add a %%files section")
	}
	result.Packages, err = parallel.Map(ctx, files, b.adopt)
	return result, err
}

// findFolders asks where %build runs and what %{buildroot} is, since each version of rpm has its own layout.
func (b *rootBuild) findFolders(ctx context.Context) error {
	const mark = "caasrel-folder "
	text, err := b.request.SpecFile.File.Bytes()
	if err != nil {
		return err
	}
	asking := filepath.Join(b.scripts, "folders.spec")
	text = append(text, "\n%{echo:"+mark+"%{_builddir}/%{?buildsubdir}}\n%{echo:"+mark+"%{buildroot}}\n"...)
	if err := os.WriteFile(asking, text, 0o600); err != nil {
		return safefile.Explain(asking, err)
	}
	command := b.command("rpmspec", "--query", "--srpm", b.specPath())
	command.Mounts = append(slices.Clip(command.Mounts), sandbox.Mount{Path: asking, At: b.specPath(), Access: sandbox.Read})
	said, err := b.root.Run(ctx, command)
	if err != nil {
		return b.explain("rpmspec", err)
	}
	var folders []string
	for _, line := range said {
		if folder, ok := strings.CutPrefix(line, mark); ok {
			folders = append(folders, b.real(folder))
		}
	}
	if len(folders) < 2 {
		return problem.New("rpmspec does not say where the spec is built").Hint("remove %%end from the spec")
	}
	b.buildFolder, b.installFolder = folders[len(folders)-2], folders[len(folders)-1]
	return nil
}

func (b *rootBuild) adopt(ctx context.Context, file store.File) (built Built, err error) {
	if built.Packed, err = rpmfile.Adopt(ctx, b.cache, file); err != nil {
		return built, problem.New("rpmbuild's %s cannot be taken: %w", filepath.Base(file.Path), err).Hint("%s", problem.HintOf(err))
	}
	built.Debug = strings.HasSuffix(built.Name, "-debuginfo") || strings.HasSuffix(built.Name, "-debugsource")
	rpm := rpmchunk.RPM{oci.FromFile(rpmchunk.RestType, file.Path, file.Blob)}
	var files []sbom.File
	err = rpm.Walk(ctx, func(f rpmchunk.File, open func() (io.Reader, error)) error {
		facts, err := b.inspectPacked(ctx, open)
		files = append(files, sbom.File{Path: f.Path, Blob: f.Blob, Facts: facts})
		return err
	})
	if err != nil {
		return built, err
	}
	slices.SortFunc(files, func(a, b sbom.File) int { return strings.Compare(a.Path, b.Path) })
	kept, err := b.cache.Put(func(w io.Writer) error { return json.NewEncoder(w).Encode(files) })
	built.Inventory = kept.Blob
	return built, err
}

// inspectPacked reads a file from its package, and not from the build's folder, where a script could have changed it since.
func (b *rootBuild) inspectPacked(ctx context.Context, open func() (io.Reader, error)) (facts sbom.Facts, err error) {
	content, err := open()
	if err != nil {
		return facts, err
	}
	copied, err := os.CreateTemp(b.scripts, "packed")
	if err != nil {
		return facts, safefile.Explain(b.scripts, err)
	}
	defer os.Remove(copied.Name())
	_, err = io.Copy(copied, content)
	if err := errors.Join(err, copied.Close()); err != nil {
		return facts, safefile.Explain(copied.Name(), err)
	}
	file, err := store.HashOnce(ctx, copied.Name())
	if err != nil {
		return facts, err
	}
	return (&sbom.Inspector{Cache: b.cache, Scratch: b.scripts}).Packed(ctx, file)
}

// SourceInRoot is PackSource for a spec that a build root builds.
func SourceInRoot(ctx context.Context, cache *store.Store, scratch string, req RootRequest) (Source, error) {
	isIntact := func(p rpmfile.Packed) bool { return p.Intact(cache) }
	packed, err := cachedInRoot(ctx, cache, scratch, req, "rpmbuild -bs", isIntact, func(b *rootBuild) (rpmfile.Packed, error) {
		if _, err := b.root.Run(ctx, b.command("rpmbuild", "-bs", "--nodeps", b.specPath())); err != nil {
			return rpmfile.Packed{}, b.explain("rpmbuild", err)
		}
		files, err := b.written(ctx)
		if err != nil {
			return rpmfile.Packed{}, err
		}
		if len(files) != 1 {
			return rpmfile.Packed{}, problem.New("rpmbuild wrote %d source RPMs", len(files)).Hint("remove the spec's definition of %%_srcrpmdir")
		}
		return rpmfile.Adopt(ctx, cache, files[0])
	})
	return Source{Packed: packed, Inputs: slices.Concat(req.Sources, req.Folder, []Input{req.SpecFile})}, err
}
