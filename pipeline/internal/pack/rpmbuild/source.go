package rpmbuild

import (
	"cmp"
	"context"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/caasrel/caasrel/internal/compress"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmfile"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/rpm/getopt"
	"github.com/caasrel/caasrel/spec/rpm/rpmscript"
)

// SourceRequest is what goes into one source RPM.
type SourceRequest struct {
	Request
	// Readings are the spec for each architecture that the source RPM serves.
	Readings []Reading
	// OneArch is set if other architectures need other sources.
	OneArch bool
	// AfterInstall is that of the results of the spec's runs.
	AfterInstall []string
	// Secrets has the value of each variable that must stay out, by name.
	Secrets map[string]string
}

// Reading is a spec as a machine of one architecture reads it.
type Reading struct {
	Arch spec.Arch
	*spec.Spec
}

// Source is a source RPM in the cache.
type Source struct {
	rpmfile.Packed
	// Inputs are its spec and its files, as they were before any went into an archive.
	Inputs []Input
}

// PackSource makes a source RPM from which rpmbuild makes what Run does. It runs no script.
func PackSource(ctx context.Context, cache *store.Store, req SourceRequest) (Source, error) {
	files, err := req.files(ctx, cache)
	if err != nil {
		return Source{}, err
	}
	// Not req.Spec: the bytes must be the same whichever architecture asks.
	first := req.Readings[0]
	main := first.Main()
	pkg := rpmfile.Package{
		Package: &spec.Package{Name: main.Name, Pos: main.Pos, Tags: maps.Clone(main.Tags), Description: main.Description, Translations: main.Translations, Dependencies: first.BuildRequires},
		Arch:    "noarch", Contents: files, Changelog: keptChangelog(first.Spec), Time: req.Time, BuildHost: first.Macro("_buildhost"),
	}
	delete(pkg.Tags, "prefix")
	if license, ok := main.Tags["sourcelicense"]; ok {
		pkg.Tags["license"] = license
	}
	pkg.NoSource = withheldNumbers(first.Sources)
	pkg.NoPatch = withheldNumbers(first.Patches)
	if req.OneArch {
		pkg.Arch = req.Arch.RPM
	}
	payload := "_binary_payload"
	if first.Macro("_source_payload") != "" {
		payload = "_source_payload"
	}
	pkg.Codec, err = codecOf(first.Spec, payload)
	if err != nil {
		return Source{}, err
	}
	source := Source{Inputs: req.shipped(slices.Concat(req.Sources, req.Folder))}
	for _, f := range files {
		if f.Flags == rpmfile.SpecFile {
			source.Inputs = append(source.Inputs, Input{Name: f.Path, File: f.Content})
		}
	}
	source.Packed, err = rpmfile.Pack(ctx, cache, pkg)
	return source, err
}

// files returns the spec and the sources, sorted by name.
func (req SourceRequest) files(ctx context.Context, cache *store.Store) ([]*rpmfile.File, error) {
	main := req.Spec.Main()
	specName := main.Name + ".spec"
	inputs, rest := req.splitSources(specName)
	restName := ""
	if len(rest) > 0 {
		restName = main.Name + "-sourcedir.tar.gz"
	}
	text, err := req.specText(restName)
	if err != nil {
		return nil, err
	}
	if err := req.refuseSecrets(text); err != nil {
		return nil, err
	}
	for _, archive := range []struct {
		name, prefix string
		inputs       []Input
	}{{req.FolderSource, unpackedFolder(req.Spec) + "/", req.shipped(req.Folder)}, {restName, "", rest}} {
		if archive.name == "" || req.withheld()[archive.name] {
			continue
		}
		file, err := cache.Put(func(w io.Writer) error {
			return writeArchive(ctx, w, compress.ForName(archive.name), archive.prefix, archive.inputs, req.Time)
		})
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, Input{Name: archive.name, Mode: 0o644, File: file})
	}
	specFile, err := cache.PutBytes([]byte(text))
	if err != nil {
		return nil, err
	}
	files := []*rpmfile.File{sourceFile(Input{Name: specName, Mode: 0o644, File: specFile}, rpmfile.SpecFile)}
	for _, in := range inputs {
		if in.File.Size > rpmfile.MaxSize {
			return nil, rpmfile.TooLarge(main.Pos, in.Name)
		}
		files = append(files, sourceFile(in, 0))
	}
	slices.SortFunc(files, func(a, b *rpmfile.File) int { return strings.Compare(a.Path, b.Path) })
	return files, applySourceAttributes(req.Readings[0].Spec, files)
}

// applySourceAttributes obeys %_srcdefattr, which is a %defattr for the files of a source RPM.
func applySourceAttributes(s *spec.Spec, files []*rpmfile.File) error {
	setting := strings.TrimSpace(s.Macro("_srcdefattr"))
	if setting == "" {
		return nil
	}
	line, err := parseFileLine(spec.Line{Text: "%defattr" + setting}, fileLine{})
	if err != nil {
		return definedAt(s, "_srcdefattr").Errorf("%%_srcdefattr is %s, which is no mode, user and group", setting).
			Hint("write it as (0644,root,root), with - for no change")
	}
	for _, f := range files {
		f.User = cmp.Or(line.defaults.user, f.User)
		f.Group = cmp.Or(line.defaults.group, f.Group)
		if mode, err := strconv.ParseUint(line.defaults.mode, 8, 12); err == nil {
			f.Mode = rpmfile.TypeRegular | uint16(mode)
		}
	}
	return nil
}

// withheld returns the names of the files that NoSource and NoPatch name.
func (req SourceRequest) withheld() map[string]bool {
	names := map[string]bool{}
	for _, s := range slices.Concat(req.Spec.Sources, req.Spec.Patches) {
		if s.Withheld {
			names[s.FileName()] = true
		}
	}
	return names
}

// shipped leaves out the withheld files, also where a folder holds one under another path.
func (req SourceRequest) shipped(inputs []Input) []Input {
	names := req.withheld()
	digests := map[string]bool{}
	for _, in := range req.Sources {
		if names[in.Name] && in.File.Size > 0 {
			digests[in.File.Digest] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(inputs), func(in Input) bool { return digests[in.File.Digest] || names[in.Name] })
}

func withholdsAny(s *spec.Spec) bool {
	return len(withheldNumbers(s.Sources))+len(withheldNumbers(s.Patches)) > 0
}

func withheldNumbers(sources []spec.Source) (numbers []uint32) {
	for _, s := range sources {
		if s.Withheld {
			numbers = append(numbers, uint32(s.Number))
		}
	}
	return numbers
}

func sourceFile(in Input, flags uint32) *rpmfile.File {
	return &rpmfile.File{
		Path: in.Name, User: "root", Group: "root", Content: in.File, Size: in.File.Size,
		Mode: rpmfile.TypeRegular | uint16(in.Mode.Perm()), Flags: flags, Verify: math.MaxUint32,
	}
}

// splitSources parts the declared files from the rest of %{_sourcedir}. That
// travels in an archive, because a source RPM holds no folders or links.
func (req SourceRequest) splitSources(specName string) (declared, rest []Input) {
	isDeclared := map[string]bool{}
	for _, s := range slices.Concat(req.Spec.Sources, req.Spec.Patches) {
		isDeclared[s.FileName()] = true
	}
	for _, in := range req.shipped(req.Sources) {
		if isDeclared[in.Name] && in.Mode.IsRegular() && in.Name != specName {
			declared = append(declared, in)
		} else {
			rest = append(rest, in)
		}
	}
	return declared, rest
}

// unpackedFolder returns the top folder that rpmbuild's %setup expects of
// Source0. caasrel's own puts the component's folder wherever -n says.
func unpackedFolder(s *spec.Spec) string {
	standard := s.Main().Name + "-" + s.Main().Tag("version")
	for _, l := range s.Lines {
		words := getopt.SplitWords(l.Text)
		if l.Section != "prep" || len(words) == 0 || words[0] != "%setup" && words[0] != "%autosetup" {
			continue
		}
		command := words[0][1:]
		parsed, _, _ := getopt.Parse(command, rpmscript.PrepOptions[command], words[1:]) // The build reports a wrong one.
		opts := options(parsed)
		if !opts.has('c') && (!opts.has('T') || slices.Contains(opts.all('b'), "0")) {
			return cmp.Or(opts.last('n'), standard)
		}
	}
	return standard
}

// refuseSecrets names the line that puts a secret into the expanded spec. The rule
// `secret` searches the other files, but cannot trace a value back to its line.
func (req SourceRequest) refuseSecrets(specText string) error {
	const shortest = 6 // Any text may hold a shorter value by chance.
	for _, name := range slices.Sorted(maps.Keys(req.Secrets)) {
		value := req.Secrets[name]
		if len(value) < shortest || !strings.Contains(specText, value) {
			continue
		}
		at := problem.Pos{File: req.Spec.Path}
		for _, l := range req.Spec.Lines {
			if strings.Contains(l.Text, value) {
				at = l.Pos
				break
			}
		}
		return at.Errorf("the source RPM would hold the value of %s, which passEnv names", name).
			Hint("let the script read $%s itself, not by %%{getenv:}, %%( ) or -D", name)
	}
	return nil
}
