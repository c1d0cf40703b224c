package start

import (
	"path"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/executable"
)

// triplets name Debian's library folders.
var triplets = map[string]string{
	"amd64": "x86_64-linux-gnu", "386": "i386-linux-gnu", "arm64": "aarch64-linux-gnu", "arm": "arm-linux-gnueabihf",
	"ppc64le": "powerpc64le-linux-gnu", "s390x": "s390x-linux-gnu", "riscv64": "riscv64-linux-gnu", "loong64": "loongarch64-linux-gnu",
}

// inMusl are the libraries that musl's loader is itself.
var inMusl = []string{"libc", "libpthread", "librt", "libm", "libdl", "libutil", "libxnet"}

// object is a program or a library that is loaded.
type object struct {
	path string
	executable.Facts
	// neededBy is nil for the program.
	neededBy *object
}

// loader finds a program's libraries, as glibc's or musl's does.
type loader struct {
	*container
	self *object
	// musl is the path of musl's loader, if that is the one.
	musl string
}

func (c *container) load(program oci.Stat, facts executable.Facts) error {
	if facts.Loader == "" {
		return nil
	}
	file, own, err := c.open(named{facts.Loader, c.absolute(facts.Loader)}, "the loader of "+program.Path)
	if err != nil {
		return err
	}
	l := loader{container: c, self: &object{path: file.Path, Facts: own}}
	l.musl = l.findMusl(facts.Loader)
	loaded := map[string]*object{path.Base(facts.Loader): l.self}
	for queue := []*object{{path: program.Path, Facts: facts}}; len(queue) > 0; queue = queue[1:] {
		o := queue[0]
		for _, name := range o.Needed {
			if stem, _, _ := strings.Cut(name, "."); l.musl != "" && slices.Contains(inMusl, stem) {
				continue
			}
			if loaded[name] == nil {
				if loaded[name], err = l.find(o, name); err != nil {
					return err
				}
				queue = append(queue, loaded[name])
			}
			if err := l.checkVersions(o, name, loaded[name]); err != nil {
				return err
			}
		}
	}
	return nil
}

// findMusl also sees through gcompat, which has the name of glibc's loader and runs musl's.
func (l loader) findMusl(asked string) string {
	candidates := []string{asked, l.self.path}
	if l.files.IsFile("/lib/libgcompat.so.0") {
		candidates = append(candidates, l.files.Files("/lib")...)
	}
	for _, name := range candidates {
		if strings.HasPrefix(path.Base(name), "ld-musl-") {
			return name
		}
	}
	return ""
}

// checkVersions passes a library with no versions, as glibc does. musl checks none.
func (l loader) checkVersions(o *object, name string, library *object) error {
	for _, version := range o.Wants[name] {
		if l.musl == "" && len(library.Defines) > 0 && !slices.Contains(library.Defines, version) {
			return faultOf(o.path, "take a newer base, or build the program on an older system", "%s needs %s, which %s lacks", o.path, version, library.path)
		}
	}
	return nil
}

func (l loader) find(o *object, name string) (*object, error) {
	if strings.Contains(name, "/") {
		return l.first(o, name, l.expand(o, name))
	}
	candidates, err := l.systemFiles(name)
	if err != nil {
		return nil, err
	}
	return l.first(o, name, slices.Concat(inEach(l.ownFolders(o), name), candidates))
}

// first returns the first of some files that can be loaded beside an object.
func (l loader) first(o *object, name string, candidates []string) (*object, error) {
	refusal := faultOf(o.path, "add the library; outside the system's folders, set LD_LIBRARY_PATH under `env`, since nothing runs ldconfig",
		"%s needs the library %s, which the loader does not find", o.path, name)
	for _, candidate := range candidates {
		file, ok := l.files.Stat(l.absolute(candidate))
		if !ok || file.Dir {
			continue
		}
		facts, err := l.factsOf(file)
		if err != nil {
			return nil, err
		}
		if !facts.ELF || facts.Arch != o.Arch {
			continue
		}
		if refusal = l.access(file, mayRead); refusal == nil {
			// A library's $ORIGIN is where it was found, and not where a link leads.
			return &object{l.absolute(candidate), facts, o}, nil
		}
	}
	return nil, refusal
}

func inEach(folders []string, name string) (files []string) {
	for _, folder := range folders {
		files = append(files, strings.TrimSuffix(folder, "/")+"/"+name)
	}
	return files
}

// ownFolders returns those that the objects and the environment name, in the loader's order.
func (l loader) ownFolders(o *object) (folders []string) {
	for at := o; at != nil && (o.RunPath == "" || l.musl != ""); at = at.neededBy {
		if l.musl != "" {
			folders = append(folders, l.expand(at, at.RunPath)...)
		}
		if at.RunPath == "" {
			folders = append(folders, l.expand(at, at.RPath)...)
		}
	}
	return slices.Concat(folders, l.expand(o, l.getenv("LD_LIBRARY_PATH")), l.expand(o, o.RunPath))
}

// expand splits a list of folders, and fills in the loader's tokens. $LIB depends on the distribution.
func (l loader) expand(o *object, list string) (folders []string) {
	for _, folder := range strings.FieldsFunc(list, func(c rune) bool { return c == ':' || c == ';' || c == '\n' }) {
		for _, lib := range libFolders(o.Arch) {
			origin := path.Dir(o.path)
			folders = append(folders, strings.NewReplacer("$ORIGIN", origin, "${ORIGIN}", origin, "$LIB", lib, "${LIB}", lib).Replace(folder))
		}
	}
	return slices.Compact(folders)
}

func libFolders(arch string) []string { return []string{"lib/" + triplets[arch], "lib64", "lib"} }

// systemFiles returns where the system may have a library. glibc reads ld.so.cache, and never ld.so.conf.
func (l loader) systemFiles(name string) (files []string, err error) {
	if l.musl != "" {
		list, err := l.text("/etc/" + strings.TrimSuffix(path.Base(l.musl), ".so.1") + ".path")
		if list == "" {
			list = "/lib:/usr/local/lib:/usr/lib"
		}
		return inEach(l.expand(l.self, list), name), err
	}
	if l.cached == nil {
		cache, err := l.text("/etc/ld.so.cache")
		if err != nil {
			return nil, err
		}
		l.cached = strings.Split(cache, "\x00")
	}
	for _, text := range l.cached {
		if strings.HasPrefix(text, "/") && strings.HasSuffix(text, "/"+name) {
			files = append(files, text)
		}
	}
	folders := append(l.expand(l.self, "/$LIB:/usr/$LIB"), path.Dir(l.self.path))
	return append(files, inEach(folders, name)...), nil
}
