package rpmbuild

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/caasrel/caasrel/internal/paths"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/sandbox"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/pack/buildroot"
	"github.com/caasrel/caasrel/releases/sbom"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/rpm/rpmscript"
	"github.com/caasrel/caasrel/spec/script"
)

// RootRequest is a run of a build root's own rpmbuild. Its Spec is only an outline.
type RootRequest struct {
	Request
	// Image is the root's REFERENCE@DIGEST, and Installed has the digest of each RPM that goes into it.
	Image     string
	Installed []string
	// Open is called only if the cache lacks the result.
	Open func(context.Context) (*buildroot.Root, error) `json:"-"`
	// SpecFile is the spec as it is written. Includes are named from the folder of the sources.
	SpecFile             Input
	Includes, MacroFiles []Input
	Defines              []string
}

func (req RootRequest) environment() sbom.Environment {
	return sbom.Environment{Sandbox: string(sandbox.Namespaces), Network: req.Sandbox.Network || req.Sandbox.Off, NoCheck: req.NoCheck, BuildRoot: req.Image}
}

func (req RootRequest) keyFor(kind string) store.Key {
	keyed := req
	keyed.Spec = nil // SpecFile and Defines stand for it.
	return store.KeyOf(kind, sbom.SchemaVersion, keyed, req.passed())
}

// rootBuild is a build whose folder a root's programs see.
type rootBuild struct {
	*build
	request RootRequest
	root    *buildroot.Root
}

// cachedInRoot returns the result of work on a staged build. With no network all of its inputs are
// known, so the cache keeps it for as long as isIntact holds.
func cachedInRoot[T any](ctx context.Context, cache *store.Store, scratch string, req RootRequest, kind string, isIntact func(T) bool, work func(*rootBuild) (T, error)) (result T, err error) {
	key := req.keyFor(kind)
	isCacheable := !req.environment().Network
	if isCacheable && !req.Rebuild && cache.GetResult(key, &result) && isIntact(result) {
		return result, nil
	}
	own, err := os.MkdirTemp(scratch, "rpm")
	if err != nil {
		return result, safefile.Explain(scratch, err)
	}
	// Nothing waits for this: the caller removes all of scratch in the end.
	defer func() { go safefile.RemoveTree(own) }()
	b, err := stageInRoot(ctx, cache, own, req)
	if err == nil {
		result, err = work(b)
	}
	if err == nil && isCacheable {
		cache.PutResult(key, result)
	}
	return result, problem.Locate(err, req.Spec.Main().Pos)
}

const (
	specsDir  = rpmscript.TopDir + "/SPECS"
	outputDir = rpmscript.TopDir + "/RPMS"
	macrosDir = "/caasrel-macros"
)

func stageInRoot(ctx context.Context, cache *store.Store, scratch string, req RootRequest) (b *rootBuild, err error) {
	b = &rootBuild{build: &build{Request: req.Request, cache: cache, seenTop: rpmscript.TopDir, inRoot: true}, request: req}
	if b.root, err = req.Open(ctx); err != nil {
		return nil, err
	}
	if scratch, err = filepath.EvalSymlinks(scratch); err != nil {
		return nil, err
	}
	b.top = filepath.Join(scratch, "top")
	b.scripts = filepath.Join(scratch, "own")
	if err := errors.Join(os.Mkdir(b.top, 0o700), os.Mkdir(b.scripts, 0o700), os.Mkdir(b.real(specsDir), 0o755)); err != nil {
		return nil, safefile.Explain(scratch, err)
	}
	if err := errors.Join(b.stage(ctx), b.stageInput(ctx, req.SpecFile, b.real(b.specPath()))); err != nil {
		return nil, safefile.Explain(b.top, err)
	}
	b.box = &script.Prepared{Sandbox: req.Sandbox, Policy: sandbox.Policy{Kind: sandbox.Namespaces, Mounts: b.mounts()}}
	return b, nil
}

func (b *rootBuild) specPath() string { return specsDir + "/" + b.request.SpecFile.Name }

func (b *rootBuild) mounts() []sandbox.Mount {
	mounts := []sandbox.Mount{{Path: b.top, At: rpmscript.TopDir, Access: sandbox.Write}}
	for _, in := range b.request.Includes {
		if !slices.ContainsFunc(b.Sources, func(source Input) bool { return source.Name == in.Name }) {
			mounts = append(mounts, sandbox.Mount{Path: in.File.Path, At: path.Join(rpmscript.SourceDir, in.Name), Access: sandbox.Read})
		}
	}
	for _, in := range b.request.MacroFiles {
		mounts = append(mounts, sandbox.Mount{Path: in.File.Path, At: path.Join(macrosDir, in.Name), Access: sandbox.Read})
	}
	for _, given := range b.Sandbox.Read {
		mounts = append(mounts, sandbox.Mount{Path: given, Access: sandbox.Read})
	}
	for _, private := range b.Sandbox.Private {
		if slices.ContainsFunc(b.Sandbox.Read, func(given string) bool { return paths.Within(b.follow(given), b.follow(private)) }) {
			mounts = append(mounts, sandbox.Mount{Path: private, Access: sandbox.Hidden})
		}
	}
	return mounts
}

// rootDefines come after all others. They keep the build in its folder, and make it repeatable.
var rootDefines = []string{
	"_topdir " + rpmscript.TopDir, "_sourcedir " + rpmscript.SourceDir, "_specdir " + rpmscript.SourceDir, "_builddir " + rpmscript.BuildDir,
	"_rpmdir " + outputDir, "_srcrpmdir " + outputDir, "_rpmfilename %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm",
	"_buildhost localhost", "use_source_date_epoch_as_buildtime 1",
	// rpm 4.20 has a new name for the first of these, and rpm 6 a new format.
	"clamp_mtime_to_source_date_epoch 1", "build_mtime_policy clamp_to_source_date_epoch", "_rpmformat 4",
}

// command returns a run of rpmbuild or rpmspec, with all of the macros.
func (b *rootBuild) command(program string, args ...string) buildroot.Command {
	all := []string{program}
	for _, in := range b.request.MacroFiles {
		all = append(all, "--load", path.Join(macrosDir, in.Name))
	}
	for _, definition := range slices.Concat(b.request.Defines, rootDefines) {
		all = append(all, "--define", definition)
	}
	command := buildroot.Command{
		Args: append(all, args...), Dir: rpmscript.SourceDir, Mounts: b.box.Policy.Mounts, Network: b.request.environment().Network,
		Env: slices.Concat(b.Variables, b.passed(), []string{"SOURCE_DATE_EPOCH=" + strconv.FormatInt(b.Time.Unix(), 10)}),
	}
	if command.Network {
		command.Env = append(command.Env, script.Proxies(b.Sandbox.Env)...)
	}
	return command
}

// explain words the failure of rpmbuild or rpmspec.
func (b *rootBuild) explain(program string, err error) error {
	failure, ok := errors.AsType[*buildroot.Failure](err)
	if !ok {
		return err
	}
	at := b.Spec.Main().Pos
	hint := "mend the spec, or add what it lacks to BuildRequires; it gets no other file, variable or network than `sandbox` in " + b.Sandbox.Settings + " gives it"
	for _, line := range failure.Output {
		var number int
		if _, err := fmt.Sscanf(strings.Replace(line, b.specPath()+": ", "", 1), "error: line %d:", &number); err == nil {
			at = spec.Pos{File: b.Spec.Path, Line: number}
		}
		if strings.Contains(line, "Failed build dependencies") {
			hint = "correct the BuildRequires, or run `caasrel lock --update`; --nodeps builds without them"
		}
	}
	return at.Errorf("%s failed in the build root %s%s", program, b.root.Name, b.shown(failure.Excerpt(16))).Hint("%s", hint)
}

func (b *rootBuild) shown(output string) string {
	return strings.NewReplacer(rpmscript.SourceDir, "%{_sourcedir}", rpmscript.BuildDir+"/", "%{_builddir}/").Replace(redact.Message(b.Hidden.Mask(output)))
}

// written returns the RPMs that rpmbuild has written.
func (b *rootBuild) written(ctx context.Context) (files []store.File, err error) {
	dir, err := b.confine(b.real(outputDir))
	if err != nil {
		return nil, err
	}
	entries, _ := os.ReadDir(dir) // rpmbuild makes the folder for its first package.
	for _, entry := range entries {
		if !entry.Type().IsRegular() || !strings.HasSuffix(entry.Name(), ".rpm") {
			continue
		}
		file, err := store.HashOnce(ctx, filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}
