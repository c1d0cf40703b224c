package rpmbuild

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/internal/textfile"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmfile"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/rpm/braces"
	"github.com/caasrel/caasrel/spec/rpm/rpmscript"
)

// listed is a file while its package's lines are applied to it.
type listed struct {
	rpmfile.File
	attr     ownership
	verify   *uint32
	excluded bool
	// executable is the bit on disk, which decides about dependencies.
	executable bool
}

// fileList gathers one package's files.
type fileList struct {
	*build
	pkg     *spec.Package
	root    string
	files   map[string]*listed
	docDirs []string
	// listOnce refuses a file that two lines list.
	listOnce bool
}

// readExpanded reads a file that a script made, as if it stood in the spec.
func (b *build) readExpanded(name string, at problem.Pos) ([]spec.Line, error) {
	file, err := b.confine(b.inBuildDir(name))
	if err != nil {
		return nil, problem.Locate(err, at)
	}
	text, err := textfile.Read(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, at.Errorf("the file %s, named with -f, does not exist", name).Hint("have %%install write it in the folder that it runs in")
	}
	refusal, ok := errors.AsType[*problem.Error](err)
	if ok {
		return nil, at.Errorf("%s, named with -f: %s", name, refusal.Cause()).Hint("%s", refusal.Next)
	}
	if err != nil {
		return nil, err
	}
	var lines []spec.Line
	for line := range strings.Lines(text) {
		// Only a run shows this line, so the command's output could not count as an input of the version.
		if strings.Contains(strings.ReplaceAll(line, "%%", ""), "%(") && !b.Sandbox.Off {
			return nil, at.Errorf("%s, named with -f, runs a command with %%( )", name).Hint("define a macro for it in the spec, and use that")
		}
		// The directive, not the macro that the License tag defines.
		line = strings.ReplaceAll(line, "%license ", "%%license ")
		expanded, err := b.Spec.Expand(strings.TrimSuffix(line, "\n"), at)
		if err != nil {
			return nil, err
		}
		if strings.Contains(expanded.Text, "\x00") {
			return nil, at.Errorf("%s, named with -f, has a NUL byte in line %d, and an RPM cannot hold one", name, len(lines)+1).Hint("remove the byte")
		}
		lines = append(lines, expanded.Line)
	}
	return lines, nil
}

func (b *build) listFiles(ctx context.Context, pkg *spec.Package) (*fileList, error) {
	list := &fileList{build: b, pkg: pkg, root: b.root(), files: map[string]*listed{}}
	list.docDirs = strings.FieldsFunc(b.Spec.Macro("__docdir_path"), func(r rune) bool { return r == ':' })
	list.listOnce = isOn(b.Spec, "_duplicate_files_terminate_build")
	lines := slices.Clone(pkg.Files.Lines)
	for _, name := range pkg.Files.Lists {
		more, err := b.readExpanded(name, pkg.Files.Pos)
		if err != nil {
			return nil, err
		}
		if len(more) == 0 && isOn(b.Spec, "_empty_manifest_terminate_build") {
			return nil, pkg.Files.Pos.Errorf("%s, named with -f, is empty", name).Hint("remove the -f, or set %%_empty_manifest_terminate_build to 0")
		}
		lines = append(lines, more...)
	}
	line := fileLine{defaultVerify: math.MaxUint32}
	for _, l := range lines {
		if strings.HasPrefix(strings.TrimSpace(l.Text), "#") {
			continue
		}
		var err error
		line, err = parseFileLine(l, line)
		if err != nil {
			return nil, err
		}
		for _, pattern := range line.paths {
			if err := list.add(ctx, line, pattern); err != nil {
				return nil, problem.Locate(err, l.Pos)
			}
		}
	}
	return list, nil
}

// glob matches as the shell does. A name that is there as it is written is no pattern.
func glob(root, pattern string) ([]string, error) {
	if namesFile(root, pattern) {
		return []string{pattern}, nil
	}
	patterns, err := braces.Expand(pattern)
	var matches []string
	for _, p := range patterns {
		if p = path.Clean(p); filepath.IsLocal(p) {
			matches = append(matches, globWildcards(root, p)...)
		}
	}
	slices.Sort(matches)
	return slices.Compact(matches), err
}

// namesFile counts a link that leads nowhere, which a glob with no wildcard misses.
func namesFile(root, pattern string) bool {
	_, err := os.Lstat(filepath.Join(root, pattern))
	return err == nil && !strings.ContainsAny(pattern, "*?")
}

// globWildcards passes over names with a leading dot, unless the pattern has one.
func globWildcards(root, pattern string) []string {
	if namesFile(root, pattern) {
		return []string{pattern}
	}
	// A wildcard in the last name makes the match come from the folder's list, where such a link is too.
	if dir, name := path.Split(pattern); name != "" && !strings.ContainsAny(name, `*?[\`) {
		matches := globWildcards(root, dir+name+"*")
		return slices.DeleteFunc(matches, func(m string) bool { return path.Base(m) != name })
	}
	for strings.Contains(pattern, "**") {
		pattern = strings.ReplaceAll(pattern, "**", "*")
	}
	matches, _ := doublestar.Glob(os.DirFS(root), pattern)
	wantsDot := strings.HasPrefix(pattern, ".") || strings.Contains(pattern, "/.")
	return slices.DeleteFunc(matches, func(m string) bool { return !wantsDot && strings.Contains("/"+m, "/.") })
}

func (l *fileList) add(ctx context.Context, line fileLine, pattern string) error {
	switch special := line.flags&(rpmfile.Doc|rpmfile.License) != 0; {
	case line.docDir:
		l.docDirs = append(l.docDirs, path.Clean(pattern))
		return nil
	case special && (!path.IsAbs(pattern) || strings.HasPrefix(pattern, rpmscript.TopDir)):
		return l.addDocuments(ctx, line, pattern)
	case !path.IsAbs(pattern):
		return problem.New("%q is no absolute path", pattern).Hint("start it with /, or quote a path that holds spaces")
	}
	name := path.Clean(pattern)
	matches, err := glob(l.root, path.Join(".", name))
	if err != nil {
		return err
	}
	if len(matches) == 0 && line.flags&rpmfile.Ghost != 0 {
		kind := rpmfile.TypeRegular
		if line.dir {
			kind = rpmfile.TypeDir
		}
		l.keep(&line, &listed{File: rpmfile.File{Path: name, Mode: kind}})
	} else if len(matches) == 0 && !line.exclude {
		return problem.New("%s is listed, but was not installed", pattern).Hint("install it below %%{buildroot} in %%install, or remove it from %%files")
	}
	for _, match := range matches {
		if err := l.addTree(&line, filepath.Join(l.root, match)); err != nil {
			return err
		}
	}
	return nil
}

func (l *fileList) addTree(line *fileLine, top string) error {
	return filepath.WalkDir(top, func(onDisk string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		f, err := l.describe(onDisk, d)
		switch {
		case err != nil:
			return err
		case line.dir && !d.IsDir():
			return problem.New("%s is no folder", f.Path).Hint("remove the %%dir")
		case l.listOnce && !d.IsDir() && !line.exclude && l.files[f.Path] != nil && !l.files[f.Path].excluded:
			return problem.New("%s is listed twice", f.Path).Hint("list it once, or set %%_duplicate_files_terminate_build to 0")
		}
		l.keep(line, f)
		if line.dir {
			return fs.SkipDir
		}
		return nil
	})
}

func (l *fileList) keep(line *fileLine, f *listed) {
	if l.files[f.Path] == nil {
		l.files[f.Path] = f
	}
	line.apply(l.files[f.Path])
}

func (l *fileList) describe(onDisk string, d fs.DirEntry) (*listed, error) {
	info, err := d.Info()
	if err != nil {
		return nil, err
	}
	sys := info.Sys().(*syscall.Stat_t)
	f := &listed{File: rpmfile.File{Path: path.Clean("/" + strings.TrimPrefix(onDisk, l.root)), Mode: uint16(sys.Mode)}}
	switch {
	case info.Mode().IsRegular():
		f.Size = info.Size()
		f.executable = info.Mode()&0o111 != 0
		if sys.Nlink > 1 {
			f.Inode = sys.Ino
		}
	case f.Is(rpmfile.TypeLink):
		f.Link, err = os.Readlink(onDisk)
		f.Mode = rpmfile.TypeLink | 0o777
		f.Size = int64(len(f.Link))
		if strings.HasPrefix(f.Link, l.seenTop) {
			err = problem.New("the link %s points into the build's folder", f.Path).Hint("leave %%{buildroot} out of its target")
		}
	case !info.IsDir() && !f.Is(rpmfile.TypePipe):
		err = problem.New("%s is a device or a socket", f.Path).Hint("leave it out of the package")
	}
	return f, err
}

// addDocuments copies a %doc or %license with a relative path from the build's
// folder to the package's own, and lists it there.
func (l *fileList) addDocuments(ctx context.Context, line fileLine, pattern string) error {
	parent := l.Spec.Macro("_docdir")
	if line.flags&rpmfile.License != 0 {
		parent = l.Spec.Macro("_licensedir")
	}
	name := strings.NewReplacer("%{NAME}", l.pkg.Name, "%{VERSION}", l.pkg.Tag("version")).Replace(l.Spec.Macro("_docdir_fmt"))
	dir := filepath.Join(l.root, parent, name)
	matches, err := glob(l.top, strings.TrimPrefix(filepath.Clean(l.inBuildDir(pattern)), l.top+"/"))
	if err != nil {
		return err
	}
	if len(matches) == 0 && !isOn(l.Spec, "_missing_doc_files_terminate_build") {
		return nil
	}
	if len(matches) == 0 {
		return problem.New("the document %s does not exist", pattern).Hint("give its path from the folder that %%setup makes")
	}
	script := "mkdir -p " + process.Quote(dir)
	for _, match := range matches {
		script += "\ncp -RPpf " + process.Quote(filepath.Join(l.top, match)) + " " + process.Quote(dir)
	}
	l.copiedDocuments = true
	if err := l.shell(ctx, "doc", &spec.Script{Pos: line.pos}, l.top, script); err != nil {
		return err
	}
	for _, match := range matches {
		if err := l.addTree(&line, filepath.Join(dir, path.Base(match))); err != nil {
			return err
		}
	}
	line.dir = true
	line.attr = ownership{}
	return l.addTree(&line, dir)
}

// contents returns the package's files in order, with their final flags.
func (l *fileList) contents() []*listed {
	var files []*listed
	for _, f := range l.files {
		if f.excluded {
			continue
		}
		if slices.ContainsFunc(l.docDirs, func(dir string) bool {
			return strings.HasPrefix(f.Path, dir) && strings.HasPrefix(f.Path[len(dir):], "/")
		}) {
			f.Flags |= rpmfile.Doc
		}
		if f.Is(rpmfile.TypeDir) {
			f.Flags &^= rpmfile.Config | rpmfile.Doc | rpmfile.License
		}
		if f.Flags&rpmfile.Ghost != 0 {
			f.Verify &^= ghostUnverified
		}
		files = append(files, f)
	}
	slices.SortFunc(files, func(a, b *listed) int { return strings.Compare(a.Path, b.Path) })
	return files
}
