package releases

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"

	"github.com/caasrel/caasrel/internal/pgp"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/internal/textfile"
	"github.com/caasrel/caasrel/releases/internal/yum"
)

const (
	metadataDir = RPMDir + "/" + yum.MetadataDir
	repomdName  = metadataDir + "/repomd.xml"
)

// listed is a file as yum metadata names it.
type listed struct {
	Type     string `xml:"type,attr"`
	Checksum string `xml:"checksum"`
	Location struct {
		Href string `xml:"href,attr"`
	} `xml:"location"`
}

// signedMetadata returns the files of the yum metadata, or none if it is not
// signed. It fails unless the record's RPM key signed them for just these RPMs.
func (r *Release) signedMetadata(ctx context.Context) ([]string, error) {
	if r.Dir == "" {
		return nil, nil
	}
	signature, err := textfile.ReadRaw(filepath.Join(r.Dir, repomdName+".asc"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	data, unread := textfile.ReadRaw(filepath.Join(r.Dir, repomdName))
	if err := errors.Join(err, unread); err != nil {
		return nil, err
	}
	ring, err := pgp.ReadRing([]byte(r.RPMKey))
	if err == nil {
		_, err = openpgp.CheckArmoredDetachedSignature(ring, bytes.NewReader(data), bytes.NewReader(signature), nil)
	}
	var repomd struct {
		Data []listed `xml:"data"`
	}
	if err != nil || xml.Unmarshal(data, &repomd) != nil {
		return nil, fmt.Errorf("%s is not signed by the release's RPM key", repomdName)
	}
	names, exact := []string{repomdName, repomdName + ".asc"}, false
	for _, list := range repomd.Data {
		name := path.Join(metadataDir, path.Base(list.Location.Href))
		f, err := store.HashOnce(ctx, filepath.Join(r.Dir, name))
		if err != nil || store.Hex(f.Digest) != list.Checksum {
			return nil, fmt.Errorf("%s does not match its digest", name)
		}
		if names = append(names, name); list.Type == "primary" {
			exact = r.isListedBy(f.Path)
		}
	}
	if !exact {
		return nil, fmt.Errorf("%s is for other RPMs than this release's", repomdName)
	}
	return names, nil
}

func (r *Release) isListedBy(primaryPath string) bool {
	f, err := os.Open(primaryPath)
	if err != nil {
		return false
	}
	defer f.Close()
	var primary struct {
		Packages []listed `xml:"package"`
	}
	if plain, err := gzip.NewReader(f); err != nil || xml.NewDecoder(plain).Decode(&primary) != nil {
		return false
	}
	theirs, ours := map[string]string{}, map[string]string{}
	for _, p := range primary.Packages {
		theirs[path.Join(RPMDir, p.Location.Href)] = p.Checksum
	}
	for _, rpm := range r.RPMs() {
		if !strings.HasSuffix(rpm.File, ".src.rpm") {
			ours[rpm.File] = store.Hex(rpm.Digest)
		}
	}
	return maps.Equal(theirs, ours)
}

// indexFiles returns the yum index of an unpacked release: the signed one, or else a new one.
func (r *Release) indexFiles(ctx context.Context, metadata []string) (map[string]string, error) {
	if len(r.RPMs()) == 0 {
		return nil, nil
	}
	if len(metadata) == 0 {
		if err := yum.Index(ctx, filepath.Join(r.Dir, RPMDir), store.HashOnce, nil); err != nil {
			return nil, err
		}
		metadata, _ = fs.Glob(os.DirFS(r.Dir), metadataDir+"/*")
	}
	paths := map[string]string{}
	for _, name := range metadata {
		paths[name] = filepath.Join(r.Dir, name)
	}
	return paths, nil
}

// installIndex makes out a yum repository of the draft alone.
func installIndex(ctx context.Context, draft *Draft, out string) error {
	// The lists' names are hex digits, so repomd.xml follows what it names.
	for _, name := range slices.Sorted(maps.Keys(draft.index)) {
		f, err := store.HashOnce(ctx, draft.index[name])
		if err != nil {
			return err
		}
		if err := safefile.Stream(filepath.Join(out, name), 0o644, f.CopyTo); err != nil {
			return err
		}
	}
	present, _ := fs.Glob(os.DirFS(out), metadataDir+"/*")
	for _, name := range present {
		if draft.index[name] == "" {
			_ = os.Remove(filepath.Join(out, name))
		}
	}
	return draft.Record.writeRepoFile(filepath.Join(out, RPMDir), draft.index[repomdName+".asc"] != "")
}

// writeRepoFile has dnf check every signature that there is.
func (r *Record) writeRepoFile(dir string, signedMetadata bool) error {
	if err := yum.WriteRepoFile(dir, r.RPMKey != "", signedMetadata); err != nil || r.RPMKey == "" {
		return err
	}
	return safefile.Write(filepath.Join(dir, yum.KeyName), []byte(r.RPMKey), 0o644)
}
