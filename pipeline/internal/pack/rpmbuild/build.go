// Package rpmbuild does what the rpmbuild program does: it runs a spec's
// scripts, collects its %files, and has them packed.
package rpmbuild

import (
	"context"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/caasrel/caasrel/internal/compress"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmfile"
	"github.com/caasrel/caasrel/pipeline/internal/pack/unpack"
	"github.com/caasrel/caasrel/releases/sbom"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/script"
)

// Input is a file, a symbolic link or an empty folder that scripts get.
type Input struct {
	Name string
	Mode fs.FileMode
	Link string     `json:",omitempty"`
	File store.File `json:",omitzero"`
}

// Request is one run of a spec.
type Request struct {
	Spec *spec.Spec
	Arch spec.Arch
	// Dist is the distribution that was asked for, if any.
	Dist string
	// NoDeps leaves BuildRequires unchecked.
	NoDeps bool
	// Sources go into %{_sourcedir}.
	Sources []Input
	// Folder stands for the source named FolderSource, which is no real archive.
	Folder       []Input
	FolderSource string
	// Keep lists files that %build makes and the caller wants, with where each is asked for.
	Keep []spec.Line
	// KeepTrees is like Keep, for files or folders with their modes. They may lie in the build root.
	KeepTrees []spec.Line `json:",omitempty"`
	// Pack is false if only what is kept is wanted.
	Pack bool
	// NoCheck skips %check. It is part of the cache's key, so such a result serves no other build.
	NoCheck bool `json:",omitempty"`
	// Rebuild runs the scripts even if the cache has their result.
	Rebuild bool `json:"-"`
	// Releases has the digest of each release that has this version, but cannot be reused. See Result.KeepFor.
	Releases []string `json:"-"`
	Time     time.Time
	// Sandbox is what the scripts get of the machine.
	Sandbox script.Sandbox `json:"-"`
	// Variables are those of the caller that the scripts get as inputs, each as NAME=VALUE.
	Variables []string
	// ReadDigests has a digest of each path that the sandbox lets them read.
	ReadDigests map[string]string
	// Hidden stays out of the output that an error shows.
	Hidden redact.Secrets `json:"-"`
}

// Result is what a run made. All of it is in the cache.
type Result struct {
	Packages []Built
	// Environment says how the scripts were confined.
	Environment sbom.Environment
	// Warnings are shown again whenever the result is reused.
	Warnings []string `json:",omitempty"`
	// AfterInstall names the optional steps after %install that had an effect, generators among them. It is sorted.
	AfterInstall []string `json:",omitempty"`
	// Kept is keyed by the text of Request.Keep.
	Kept map[string]store.Blob
	// Trees is keyed by the text of Request.KeepTrees.
	Trees map[string][]unpack.Entry `json:",omitempty"`

	// uncached is set if the result may serve only a release that it went into.
	uncached *uncachedRun
}

// Built is one package.
type Built struct {
	rpmfile.Packed
	// Inventory is what Files reads.
	Inventory store.Blob
	// Debug is set for a build root's debuginfo and debugsource packages.
	Debug bool `json:",omitempty"`
}

// Run builds a spec below scratch, unless the cache has the result.
func Run(ctx context.Context, cache *store.Store, scratch string, req Request) (Result, error) {
	// Not in Vet, which also sees the specs whose published RPMs are reused.
	if err := refuseUnobeyed(req.Spec); err != nil {
		return Result{}, err
	}
	codec, err := payloadCodec(req.Spec)
	if err != nil {
		return Result{}, err
	}
	kind, err := req.Sandbox.Kind()
	if err != nil {
		return Result{}, problem.Locate(err, req.Spec.Main().Pos)
	}
	environment := sbom.Environment{Sandbox: string(kind), Network: req.Sandbox.Network || req.Sandbox.Off, NoCheck: req.NoCheck}
	key := req.key(environment)
	if result, ok := req.fromCache(cache, key); ok {
		return result, nil
	}
	own, err := os.MkdirTemp(scratch, "rpm")
	if err != nil {
		return Result{}, safefile.Explain(scratch, err)
	}
	// Nothing waits for this: the caller removes all of scratch in the end.
	defer func() { go safefile.RemoveTree(own) }()
	b := &build{Request: req, cache: cache, codec: codec}
	if err := b.prepareSandbox(own); err != nil {
		return Result{}, err
	}
	result, err := b.run(ctx)
	if err != nil {
		return result, err
	}
	if err := b.checkLent(); err != nil {
		return result, err
	}
	result.Environment = environment
	result.Warnings = b.warnings
	result.AfterInstall = slices.Compact(slices.Sorted(slices.Values(b.afterInstall)))
	return b.toCache(key, result), nil
}

func (r Result) intact(cache *store.Store) bool {
	for _, p := range r.Packages {
		if _, listed := cache.Get(p.Inventory.Digest); !listed || !p.Intact(cache) {
			return false
		}
	}
	for _, entries := range r.Trees {
		if !unpack.Restore(cache, entries) {
			return false
		}
	}
	for _, blob := range r.Kept {
		if _, ok := cache.Get(blob.Digest); !ok {
			return false
		}
	}
	return true
}

type build struct {
	Request
	cache *store.Store
	codec compress.Codec
	top   string
	// seenTop is where the scripts see top, and scripts is where their files lie.
	seenTop, scripts string
	box              *script.Prepared
	// copiedDocuments is set once a script has run while the files were listed.
	copiedDocuments bool
	// These are gathered on the way.
	warnings, afterInstall []string
	binaries               []binary
	// inRoot is set if a build root's rpmbuild runs the scripts. It chooses the two folders.
	inRoot                     bool
	buildFolder, installFolder string
}

func (b *build) run(ctx context.Context) (result Result, err error) {
	if err := b.checkBuildRequires(ctx); err != nil {
		return result, err
	}
	if err := b.stage(ctx); err != nil {
		return result, safefile.Explain(b.top, err)
	}
	if err := b.steps(ctx, "prep"); err != nil {
		return result, err
	}
	if err := b.checkGeneratedRequires(ctx); err != nil {
		return result, err
	}
	if err := b.steps(ctx, "conf", "build"); err != nil {
		return result, err
	}
	result.Kept = map[string]store.Blob{}
	result.Trees = map[string][]unpack.Entry{}
	if err := b.keepBuilt(ctx, &result); err != nil {
		return result, err
	}
	// A program that goes into an image passes %check, as one that goes into an RPM does.
	if !b.Pack && len(b.KeepTrees) == 0 {
		return result, nil
	}
	if err := b.steps(ctx, "install"); err != nil {
		return result, err
	}
	if err := b.keepInstalled(ctx, &result); err != nil {
		return result, err
	}
	if err := b.steps(ctx, "check"); err != nil || !b.Pack {
		return result, err
	}
	packages, err := b.collect(ctx)
	if err != nil {
		return result, err
	}
	for _, pkg := range packages {
		var built Built
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() (err error) { built.Packed, err = rpmfile.Pack(ctx, b.cache, pkg); return err })
		group.Go(func() (err error) { built.Inventory, err = b.inventory(ctx, pkg); return err })
		if err := group.Wait(); err != nil {
			return result, err
		}
		result.Packages = append(result.Packages, built)
	}
	return result, nil
}

// payloadCodec honours %_binary_payload. The rpm of EL7 cannot read zstd.
func payloadCodec(s *spec.Spec) (compress.Codec, error) { return codecOf(s, "_binary_payload") }

func codecOf(s *spec.Spec, macro string) (compress.Codec, error) {
	setting := s.Macro(macro)
	if setting == "" && regexp.MustCompile(`\.(el[67]|amzn2)\b|\.el[67]_`).MatchString(s.Main().Tag("release")) {
		setting = "w2.xzdio"
	} else if setting == "" {
		setting = "w3.zstdio"
	}
	formats := map[string]compress.Codec{
		"zstdio": {Format: compress.Zstd, Level: 3}, "gzdio": {Format: compress.Gzip, Level: 6},
		"xzdio": {Format: compress.XZ, Level: 2}, "ufdio": {Format: compress.None},
	}
	if m := regexp.MustCompile(`^w(\d*)(?:[TL]\d*)*\.(\w+)$`).FindStringSubmatch(setting); m != nil {
		codec, ok := formats[m[2]]
		if level, err := strconv.Atoi(m[1]); err == nil {
			codec.Level = level
		}
		if ok && (codec.Format != compress.Gzip || codec.Level <= 9) {
			return codec, nil
		}
	}
	return compress.Codec{}, definedAt(s, macro).Errorf("the payload format %s is not supported", setting).
		Hint("set %%%s to w3.zstdio, w2.xzdio, w9.gzdio or w.ufdio", macro)
}
