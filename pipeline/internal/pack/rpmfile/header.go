package rpmfile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/google/rpmpack"
	rpmutils "github.com/sassoftware/go-rpmutils"

	"github.com/caasrel/caasrel/internal/compress"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/spec"
)

type entries map[int]rpmpack.IndexEntry

func number(n uint32) rpmpack.IndexEntry { return rpmpack.EntryUint32([]uint32{n}) }

func column[T, V any](rows []T, get func(T) V) []V {
	values := make([]V, len(rows))
	for i, row := range rows {
		values[i] = get(row)
	}
	return values
}

func texts[T any](rows []T, get func(T) string) rpmpack.IndexEntry {
	return rpmpack.EntryStringSlice(column(rows, get))
}

func numbers[T any](rows []T, get func(T) uint32) rpmpack.IndexEntry {
	return rpmpack.EntryUint32(column(rows, get))
}

// headers has rpmpack write an empty package with these tags, and returns its
// lead with the signature header, and its main header.
func headers(meta rpmpack.RPMMetaData, tags, signatures entries) (front, main []byte, err error) {
	meta.Compressor = "gzip:0" // The cheapest, for a payload that is thrown away.
	rpm, err := rpmpack.NewRPM(meta)
	if err != nil {
		return nil, nil, err
	}
	for tag, entry := range tags {
		rpm.AddCustomTag(tag, entry)
	}
	for tag, entry := range signatures {
		rpm.AddCustomSig(tag, entry)
	}
	var out bytes.Buffer
	if err := rpm.Write(&out); err != nil {
		return nil, nil, err
	}
	data := out.Bytes()
	// rpmutils cannot read this: the digests among signatures are those of another header.
	const leadSize = 96
	end := func(start int) int {
		return start + 16 + 16*int(binary.BigEndian.Uint32(data[start+8:])) + int(binary.BigEndian.Uint32(data[start+12:]))
	}
	start := (end(leadSize) + 7) &^ 7
	return data[:start], data[start:end(start)], nil
}

func mainHeader(pkg Package, payloadDigest string) (header []byte, err error) {
	meta := rpmpack.RPMMetaData{
		Name: pkg.Name, Version: pkg.Tag("version"), Release: pkg.Tag("release"), Epoch: rpmpack.NoEpoch,
		Summary: pkg.Tag("summary"), Description: pkg.Description, Arch: pkg.Arch, Licence: pkg.Tag("license"),
		Vendor: pkg.Tag("vendor"), URL: pkg.Tag("url"), Packager: pkg.Tag("packager"), Group: cmp.Or(pkg.Tag("group"), "Unspecified"),
		Prefixes: strings.Fields(pkg.Tag("prefix")), BuildHost: cmp.Or(pkg.BuildHost, "localhost"), BuildTime: pkg.Time,
	}
	if epoch, err := strconv.ParseUint(pkg.Tag("epoch"), 10, 32); err == nil {
		meta.Epoch = uint32(epoch)
	}
	// rpm's gzip reader passes plain data through.
	compressor := strings.Replace(string(pkg.Codec.Format), string(compress.None), "gzip", 1)
	tags := entries{
		rpmutils.SOURCERPM:         rpmpack.EntryString(pkg.SourceRPM),
		rpmutils.PAYLOADCOMPRESSOR: rpmpack.EntryString(compressor),
		tagPayloadFlags:            rpmpack.EntryString(strconv.Itoa(pkg.Codec.Level)),
		rpmutils.PAYLOADDIGEST:     rpmpack.EntryStringSlice([]string{store.Hex(payloadDigest)}),
	}
	if meta.Epoch == rpmpack.NoEpoch && pkg.Tag("epoch") != "" { // rpmpack takes the highest epoch for none.
		tags[rpmutils.EPOCH] = number(meta.Epoch)
	}
	for name, tag := range textTags {
		if value := pkg.Tag(name); value != "" {
			tags[tag] = rpmpack.EntryString(value)
		}
	}
	if log := pkg.Changelog; len(log) > 0 {
		tags[rpmutils.CHANGELOGTIME] = numbers(log, func(e spec.ChangelogEntry) uint32 { return uint32(e.Time.Unix()) })
		tags[rpmutils.CHANGELOGNAME] = texts(log, func(e spec.ChangelogEntry) string { return e.Author })
		tags[rpmutils.CHANGELOGTEXT] = texts(log, func(e spec.ChangelogEntry) string { return e.Text })
	}
	tags.addFiles(pkg)
	tags.addScriptlets(pkg)
	tags.addTriggers(pkg)
	tags.addDependencies(pkg)
	for tag, withheld := range map[int][]uint32{tagNoSource: pkg.NoSource, tagNoPatch: pkg.NoPatch} {
		if len(withheld) > 0 {
			tags[tag] = rpmpack.EntryUint32(withheld)
		}
	}
	translated := tags.addTranslations(pkg, map[string]string{"summary": meta.Summary, "description": meta.Description, "group": meta.Group})
	if pkg.isSource() {
		header, err = sourceHeader(meta, tags)
	} else {
		_, header, err = headers(meta, tags, nil)
	}
	if err != nil {
		return nil, err
	}
	markTranslated(header, translated)
	return header, nil
}

func (tags entries) addFiles(pkg Package) {
	files := pkg.Contents
	sets := linkSets(pkg.Contents)
	if len(files) == 0 {
		return
	}
	var dirs []string
	var total int64
	dirIndex := map[string]uint32{}
	inodes := make([]uint32, len(files))
	for i, f := range files {
		dir, _ := path.Split(f.Path)
		if _, ok := dirIndex[dir]; !ok {
			dirIndex[dir] = uint32(len(dirs))
			dirs = append(dirs, dir)
		}
		if set := sets[f.Inode]; len(set) > 1 && set[0] != i && f.Flags&Ghost == 0 {
			inodes[i] = inodes[set[0]]
		} else {
			inodes[i] = uint32(i + 1)
			total += f.Size
		}
	}
	tags[rpmutils.SIZE] = number(uint32(total))
	tags[rpmutils.FILEDIGESTALGO] = number(rpmutils.HASH_SHA256)
	tags[rpmutils.DIRNAMES] = rpmpack.EntryStringSlice(dirs)
	tags[rpmutils.DIRINDEXES] = numbers(files, func(f *File) uint32 { dir, _ := path.Split(f.Path); return dirIndex[dir] })
	tags[rpmutils.BASENAMES] = texts(files, func(f *File) string { _, base := path.Split(f.Path); return base })
	tags[rpmutils.FILEINODES] = rpmpack.EntryUint32(inodes)
	tags[rpmutils.FILEMODES] = rpmpack.EntryUint16(column(files, func(f *File) uint16 { return f.Mode }))
	tags[rpmutils.FILERDEVS] = rpmpack.EntryUint16(make([]uint16, len(files)))
	tags[rpmutils.FILEDEVICES] = numbers(files, func(*File) uint32 { return 1 })
	tags[rpmutils.FILEMTIMES] = numbers(files, func(*File) uint32 { return uint32(pkg.Time.Unix()) })
	tags[rpmutils.FILESIZES] = numbers(files, func(f *File) uint32 { return uint32(f.Size) })
	tags[rpmutils.FILEFLAGS] = numbers(files, func(f *File) uint32 { return f.Flags })
	tags[rpmutils.FILEVERIFYFLAGS] = numbers(files, func(f *File) uint32 { return f.Verify })
	tags[rpmutils.FILEDIGESTS] = texts(files, func(f *File) string { return store.Hex(f.Content.Digest) })
	tags[rpmutils.FILELINKTOS] = texts(files, func(f *File) string { return f.Link })
	tags[rpmutils.FILEUSERNAME] = texts(files, func(f *File) string { return f.User })
	tags[rpmutils.FILEGROUPNAME] = texts(files, func(f *File) string { return f.Group })
	tags[tagFileLangs] = texts(files, func(f *File) string { return f.Lang })
	if pkg.hasCaps() {
		tags[rpmutils.FILECAPS] = texts(files, func(f *File) string { return f.Caps })
	}
}

func (pkg Package) hasCaps() bool {
	return slices.ContainsFunc(pkg.Contents, func(f *File) bool { return f.Caps != "" })
}

// scriptBody keeps the blank end of a -f file, as rpmbuild does.
func scriptBody(s *spec.Script) string {
	if s.File == "" {
		return s.Body()
	}
	return strings.Join(column(s.Lines, func(l spec.Line) string { return l.Text + "\n" }), "")
}

func (tags entries) addScriptlets(pkg Package) {
	for name, script := range pkg.Scriptlets {
		at := scriptlets[name]
		tags[at.program] = rpmpack.EntryString(script.Interpreter[0])
		if len(script.Interpreter) > 1 {
			tags[at.program] = rpmpack.EntryStringSlice(script.Interpreter)
		}
		if body := scriptBody(script); body != "" {
			tags[at.body] = rpmpack.EntryString(body)
		}
		if script.Flags != 0 {
			tags[at.flags] = number(script.Flags)
		}
	}
}

func (tags entries) addTriggers(pkg Package) {
	type condition struct {
		spec.Dependency
		script uint32
	}
	for family, at := range triggers {
		var scripts []*spec.Trigger
		var conditions []condition
		for _, t := range pkg.Triggers {
			if event, ok := strings.CutPrefix(t.Section, family+"trigger"); ok {
				for _, d := range t.Conditions {
					d.Flags |= triggerEvents[event]
					conditions = append(conditions, condition{d, uint32(len(scripts))})
				}
				scripts = append(scripts, t)
			}
		}
		if len(conditions) == 0 {
			continue
		}
		slices.SortStableFunc(conditions, func(a, b condition) int { return compareDependencies(a.Dependency, b.Dependency) })
		tags.addRelation(at.condition, column(conditions, func(c condition) spec.Dependency { return c.Dependency }))
		tags[at.index] = numbers(conditions, func(c condition) uint32 { return c.script })
		tags[at.body] = texts(scripts, func(t *spec.Trigger) string { return scriptBody(&t.Script) })
		tags[at.program] = texts(scripts, func(t *spec.Trigger) string { return t.Interpreter[0] })
		tags[at.flags] = numbers(scripts, func(t *spec.Trigger) uint32 { return t.Flags })
		if at.priority != 0 {
			tags[at.priority] = numbers(scripts, func(t *spec.Trigger) uint32 { return uint32(t.Priority) })
		}
	}
}
