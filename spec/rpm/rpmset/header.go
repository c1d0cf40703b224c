package rpmset

import (
	"cmp"
	"fmt"
	"strings"

	rpmutils "github.com/sassoftware/go-rpmutils"

	"github.com/caasrel/caasrel/spec/rpm/rpmver"
)

// FromHeader reads a package's name, dependencies and files.
func FromHeader(header *rpmutils.RpmHeader) (p *Package, err error) {
	// Both rpmutils and this function trust that a header's lists agree in length.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the RPM's header is damaged: %v", cause)
		}
	}()
	id, err := header.GetNEVRA()
	if err != nil {
		return nil, err
	}
	p = &Package{Name: id.Name, EVR: rpmver.EVR{Version: id.Version, Release: id.Release}}
	if header.HasTag(rpmutils.EPOCH) {
		p.EVR.Epoch = id.Epoch
	}
	t := tags{header}
	p.Provides = t.dependencies(rpmutils.PROVIDENAME, rpmutils.PROVIDEFLAGS, rpmutils.PROVIDEVERSION)
	p.Requires = t.dependencies(rpmutils.REQUIRENAME, rpmutils.REQUIREFLAGS, rpmutils.REQUIREVERSION)
	p.Conflicts = t.dependencies(rpmutils.CONFLICTNAME, rpmutils.CONFLICTFLAGS, rpmutils.CONFLICTVERSION)
	p.Obsoletes = t.dependencies(rpmutils.OBSOLETENAME, rpmutils.OBSOLETEFLAGS, rpmutils.OBSOLETEVERSION)
	p.Files = t.files()
	return p, nil
}

// tags reads a tag that is missing as an empty list.
type tags struct{ *rpmutils.RpmHeader }

func (t tags) texts(tag int) []string {
	values, _ := t.GetStrings(tag)
	return values
}

func (t tags) numbers(tag int) []uint32 {
	values, _ := t.GetUint32s(tag)
	return values
}

func (t tags) dependencies(nameTag, flagsTag, versionTag int) (all []Dependency) {
	flags, versions := t.numbers(flagsTag), t.texts(versionTag)
	for i, name := range t.texts(nameTag) {
		all = append(all, Dependency{name, flags[i], versions[i]})
	}
	return all
}

func (t tags) files() []File {
	if !t.HasTag(rpmutils.BASENAMES) {
		return nil
	}
	paths := t.texts(rpmutils.OLDFILENAMES)
	users, groups := t.texts(rpmutils.FILEUSERNAME), t.texts(rpmutils.FILEGROUPNAME)
	digests, links := t.texts(rpmutils.FILEDIGESTS), t.texts(rpmutils.FILELINKTOS)
	modes, flags, colours := t.numbers(rpmutils.FILEMODES), t.numbers(rpmutils.FILEFLAGS), t.numbers(rpmutils.FILECOLORS)
	files := make([]File, len(paths))
	for i, path := range paths {
		files[i] = File{
			Path: belowUsr(path), User: users[i], Group: groups[i], Content: cmp.Or(links[i], digests[i]),
			Mode: modes[i], Ghost: flags[i]&rpmutils.RPMFILE_GHOST != 0,
		}
		if colours != nil {
			files[i].Colour = colours[i] & 3
		}
	}
	return files
}

// belowUsr returns where a path leads on a host, whose /bin, /sbin, /lib and /lib64 are links.
func belowUsr(path string) string {
	for _, link := range []string{"/bin/", "/sbin/", "/lib/", "/lib64/"} {
		if strings.HasPrefix(path, link) {
			return "/usr" + path
		}
	}
	return path
}
