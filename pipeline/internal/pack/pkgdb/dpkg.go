package pkgdb

import (
	"context"
	"crypto"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/pipeline/internal/pack/unpack"
)

const (
	dpkgStatus = "/var/lib/dpkg/status"
	dpkgInfo   = "/var/lib/dpkg/info/"
	// Distroless has no dpkg, and keeps a file for each package here.
	dpkgStatusD = "/var/lib/dpkg/status.d/"
)

type dpkgDB struct{ Request }

func (db dpkgDB) read(ctx context.Context) (records []record, err error) {
	statuses := append(db.Base.Files(dpkgStatusD), dpkgStatus)
	lists := slices.DeleteFunc(db.Base.Files(dpkgInfo), func(name string) bool { return path.Ext(name) != ".list" })
	texts, err := db.texts(ctx, slices.Concat(statuses, lists)...)
	if err != nil {
		return nil, err
	}
	for _, file := range statuses {
		if path.Ext(file) == ".md5sums" {
			continue
		}
		for _, stanza := range stanzas(texts[file]) {
			r := record{name: field(stanza, "Package"), arch: field(stanza, "Architecture"), paths: map[string]string{}, stored: []byte(stanza), file: file}
			for line := range strings.Lines(texts[infoPrefix(stanza)+"list"]) {
				r.paths[path.Clean("/"+strings.TrimSuffix(line, "\n"))] = ""
			}
			for line := range strings.Lines(texts[file+".md5sums"]) {
				sum, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "  ")
				r.paths[path.Clean("/"+name)] = sum
			}
			for line := range strings.Lines(field(stanza, "Conffiles")) {
				if words := strings.Fields(line); len(words) >= 2 {
					r.paths[path.Clean("/"+words[0])] = words[1]
				}
			}
			records = append(records, r)
		}
	}
	return records, nil
}

// infoPrefix is how the paths of a package's files in info begin.
func infoPrefix(stanza string) string {
	name := field(stanza, "Package")
	if field(stanza, "Multi-Arch") == "same" {
		name += ":" + field(stanza, "Architecture")
	}
	return dpkgInfo + name + "."
}

func (db dpkgDB) write(_ context.Context, kept, replaced []record, added []unpack.Contents) ([]oci.File, error) {
	files, texts := db.without(kept, replaced)
	isDistroless := db.Base.IsFolder(dpkgStatusD) && !db.Base.IsFile(dpkgStatus)
	for _, p := range added {
		stanza, list, sums, err := describeDeb(p)
		if err != nil {
			return nil, err
		}
		if isDistroless {
			texts[dpkgStatusD+p.Name] += stanza
			texts[dpkgStatusD+p.Name+".md5sums"] = sums
			continue
		}
		prefix := infoPrefix(stanza)
		texts[dpkgStatus] += stanza + "\n"
		texts[prefix+"list"] = list
		texts[prefix+"md5sums"] = sums
		for _, e := range p.Control {
			files = append(files, oci.File{Path: prefix + e.Name, Mode: e.Mode, Content: e.Content})
		}
	}
	if !isDistroless {
		texts[dpkgInfo+"format"] = "1\n" // Without it, dpkg looks for no architecture in the names.
		files = append(files, oci.File{Path: "/var/lib/dpkg/updates", Mode: 0o755, Dir: true})
	}
	written, err := db.filesOf(texts)
	return append(files, written...), err
}

// without takes the replaced packages out. It returns the removals, and what stays of the status files that change.
func (db dpkgDB) without(kept, replaced []record) (removals []oci.File, texts map[string]string) {
	changed := map[string]bool{dpkgStatus: true}
	infos := db.Base.Files(dpkgInfo)
	for _, old := range replaced {
		changed[old.file] = true
		removals = append(removals, db.removal(old.file), db.removal(old.file+".md5sums"))
		prefix := infoPrefix(string(old.stored))
		for _, name := range infos {
			// With a dot in the rest, it is python3.11.list and not python3's.
			if rest, ok := strings.CutPrefix(name, prefix); ok && !strings.Contains(rest, ".") {
				removals = append(removals, db.removal(name))
			}
		}
	}
	texts = map[string]string{}
	for _, other := range kept {
		if changed[other.file] {
			texts[other.file] += string(other.stored) + "\n"
		}
	}
	return removals, texts
}

// describeDeb returns a package's stanza, the list of its paths, and the digests of its files.
func describeDeb(p unpack.Contents) (stanza, list, sums string, err error) {
	var paths, digests, configs strings.Builder
	paths.WriteString("/.\n")
	for _, e := range unpack.Flatten(p.Entries) {
		fmt.Fprintf(&paths, "/%s\n", e.Name)
		if !e.IsRegular() {
			continue
		}
		sum, err := digestOf(crypto.MD5, e.Content)
		if err != nil {
			return "", "", "", err
		}
		if slices.Contains(p.Configs, "/"+e.Name) {
			fmt.Fprintf(&configs, " /%s %x\n", e.Name, sum)
		} else {
			fmt.Fprintf(&digests, "%x  %s\n", sum, e.Name)
		}
	}
	stanza = stanzas(string(p.Header))[0]
	if field(stanza, "Status") == "" {
		stanza += "Status: install ok installed\n"
	}
	if configs.Len() > 0 {
		stanza += "Conffiles:\n" + configs.String()
	}
	return stanza, paths.String(), digests.String(), nil
}
