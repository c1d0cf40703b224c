package rpmbuild

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmfile"
	"github.com/caasrel/caasrel/spec"
)

// collect turns the build root into packages.
func (b *build) collect(ctx context.Context) ([]rpmfile.Package, error) {
	var lists []*fileList
	for _, pkg := range b.Spec.Packages {
		if pkg.Files == nil {
			continue
		}
		list, err := b.listFiles(ctx, pkg)
		if err != nil {
			return nil, err
		}
		lists = append(lists, list)
	}
	if len(lists) == 0 {
		return nil, b.Spec.Main().Pos.Errorf("the spec has no %%files section, so there is no package to write").Hint("add one; it may be empty")
	}
	if err := b.refuseUnlisted(lists); err != nil {
		return nil, err
	}
	var packages []rpmfile.Package
	for _, list := range lists {
		pkg, err := b.describePackage(ctx, list)
		if err != nil {
			return nil, problem.Locate(err, list.pkg.Files.Pos)
		}
		packages = append(packages, pkg)
	}
	return packages, b.refuseNewerGlibc(packages)
}

func (b *build) refuseUnlisted(lists []*fileList) error {
	checkIsOff := b.Spec.Defines("__check_files") && strings.TrimSpace(b.Spec.Macro("__check_files")) == ""
	if checkIsOff || !isOn(b.Spec, "_unpackaged_files_terminate_build") {
		return nil
	}
	root := lists[0].root
	listed := map[string]bool{}
	for _, list := range lists {
		for name := range list.files {
			listed[name] = true
		}
	}
	var unlisted []string
	err := filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, root)
		if err == nil && !d.IsDir() && !listed[name] {
			unlisted = append(unlisted, name)
		}
		return nil
	})
	if err != nil || len(unlisted) == 0 {
		return err
	}
	return lists[0].pkg.Files.Pos.Errorf("installed, but not listed in %%files (%d):%s", len(unlisted), process.Excerpt(unlisted[:min(len(unlisted), 20)])).
		Hint("list each, or %%exclude it")
}

func (b *build) describePackage(ctx context.Context, list *fileList) (rpmfile.Package, error) {
	main := b.Spec.Main()
	pkg := rpmfile.Package{
		Arch: b.Arch.RPM, Changelog: keptChangelog(b.Spec), BuildHost: b.Spec.Macro("_buildhost"), Time: b.Time, Codec: b.codec,
		SourceRPM: main.Name + "-" + main.Tag("version") + "-" + main.Tag("release") + "." + rpmfile.SourceKind(withholdsAny(b.Spec)) + ".rpm",
	}
	var err error
	pkg.Package, err = b.withScriptFiles(list.pkg)
	if err != nil {
		return pkg, err
	}
	if pkg.Tag("buildarch") == "noarch" {
		pkg.Arch = "noarch"
	}
	files := list.contents()
	if err := b.confineInstalled(list.root, files); err != nil {
		return pkg, err
	}
	total := int64(0)
	pkg.Contents = make([]*rpmfile.File, 0, len(files))
	for _, f := range files {
		total += f.Size
		if f.Size > rpmfile.MaxSize {
			return pkg, rpmfile.TooLarge(pkg.Files.Pos, f.Path)
		}
		pkg.Contents = append(pkg.Contents, &f.File)
	}
	if total > rpmfile.MaxSize {
		return pkg, rpmfile.TooLarge(pkg.Files.Pos, pkg.Name)
	}
	generator, err := b.newGenerator(pkg)
	if err != nil {
		return pkg, err
	}
	given := b.tinyInputs()
	large := b.largeInputs()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, f := range files {
		group.Go(func() (err error) {
			if !f.Is(rpmfile.TypeRegular) || f.Flags&rpmfile.Ghost != 0 {
				return generator.inspect(f)
			}
			f.Content, err = store.HashCopy(ctx, list.root+f.Path, large[f.Size])
			if os.IsPermission(err) {
				return problem.New("%s was installed unreadable", f.Path).Hint("install it readable, and set its mode with %%attr")
			}
			if err != nil {
				return err
			}
			if input := given[f.Content.Digest]; input != nil {
				f.Content = input.File
			}
			return generator.inspect(f)
		})
	}
	err = group.Wait()
	pkg.Generated = generator.dependencies()
	b.afterInstall = append(b.afterInstall, generator.optionalSteps()...)
	stripPostfixes(pkg)
	return pkg, err
}

// tinyInputs has the inputs that are held in memory, by digest. An installed copy of one need not be held too.
func (b *build) tinyInputs() map[string]*Input {
	tiny := map[string]*Input{}
	for _, inputs := range [][]Input{b.Sources, b.Folder} {
		for i := range inputs {
			if inputs[i].File.IsHeld() {
				tiny[inputs[i].File.Digest] = &inputs[i]
			}
		}
	}
	return tiny
}

// largeInputs has a large input of each size. An installed file of that size is most often its copy.
func (b *build) largeInputs() map[int64]store.File {
	const worthComparing = 1 << 20
	bySize := map[int64]store.File{}
	for _, inputs := range [][]Input{b.Sources, b.Folder} {
		for _, in := range inputs {
			if in.File.Size >= worthComparing {
				bySize[in.File.Size] = in.File
			}
		}
	}
	return bySize
}

// stripPostfixes applies RemovePathPostfixes.
func stripPostfixes(pkg rpmfile.Package) {
	postfixes := strings.FieldsFunc(pkg.Tag("removepathpostfixes"), func(r rune) bool { return r == ':' })
	for _, postfix := range postfixes {
		for _, f := range pkg.Contents {
			f.Path = strings.TrimSuffix(f.Path, postfix)
		}
		slices.SortFunc(pkg.Contents, func(a, b *rpmfile.File) int { return strings.Compare(a.Path, b.Path) })
	}
}

// withScriptFiles returns a copy of pkg whose scriptlets include their -f files.
func (b *build) withScriptFiles(pkg *spec.Package) (*spec.Package, error) {
	whole := *pkg
	whole.Scriptlets = maps.Clone(pkg.Scriptlets)
	whole.Triggers = slices.Clone(pkg.Triggers)
	var scripts []*spec.Script
	for name, s := range whole.Scriptlets {
		whole.Scriptlets[name] = new(*s)
		scripts = append(scripts, whole.Scriptlets[name])
	}
	for i, t := range whole.Triggers {
		whole.Triggers[i] = new(*t)
		scripts = append(scripts, &whole.Triggers[i].Script)
	}
	for _, s := range scripts {
		var err error
		s.Lines, err = withSourceTexts(s.Lines, b.Sources)
		if err != nil {
			return nil, err
		}
		if s.File == "" {
			continue
		}
		more, err := b.readExpanded(s.File, s.Pos)
		if err != nil {
			return nil, err
		}
		if body := s.Body(); body != "" {
			more = append([]spec.Line{{Text: body}}, more...)
		}
		s.Lines = more
	}
	return &whole, nil
}
