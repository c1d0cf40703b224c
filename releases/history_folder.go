package releases

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases/internal/yum"
)

// historyDir keeps, in an output folder, the record of each release that went into its repository.
const historyDir = "history"

// folderHistory is what an output folder has published: named records, and yum repositories.
// A file that they list is guarded, which means that other content may not replace it.
type folderHistory struct {
	*History
	records []folderRecord
	// listed has the digest of each RPM that a yum index lists, by its path from the folder.
	listed map[string]string
}

type folderRecord struct {
	*Release
	// always guards the record's names even if the folder lacks their files.
	always bool
	// onlyListed is set for the folder's last record, which guards only the RPMs that a repository lists.
	onlyListed bool
}

func (h *History) readFolder() (*folderHistory, error) {
	f := &folderHistory{History: h, listed: map[string]string{}}
	if h.Dir == "" || h.Scratch {
		return f, nil
	}
	if err := f.readIndexes(); err != nil {
		return nil, err
	}
	if h.NamedDir != "" {
		ownsNamed := filepath.Clean(h.Dir) == filepath.Join(filepath.Dir(h.NamedDir), "dist")
		if err := f.readRecords(h.NamedDir, h.Lasting && ownsNamed); err != nil {
			return nil, err
		}
	}
	if err := f.readRecords(filepath.Join(h.Dir, historyDir), false); err != nil {
		return nil, err
	}
	last := filepath.Join(h.Dir, RecordName)
	if _, err := os.Lstat(last); err != nil || len(f.listed) == 0 {
		return f, nil //nolint:nilerr // A folder need not have a record.
	}
	return f, f.add(last, folderRecord{onlyListed: true})
}

func (f *folderHistory) readRecords(dir string, always bool) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		return problem.In(dir, "its records cannot be listed: %w", err).Hint("check its permissions")
	}
	for _, e := range entries {
		if e.IsDir() || filepath.Ext(e.Name()) != ".json" {
			continue
		}
		if err := f.add(filepath.Join(dir, e.Name()), folderRecord{always: always}); err != nil {
			return err
		}
	}
	return nil
}

func (f *folderHistory) add(path string, record folderRecord) (err error) {
	if record.Release, err = openFileWith(path, f.parseOnce); err != nil {
		return problem.New("%w", err).Hint("it may guard released files: restore it, or move it out of %s", filepath.Dir(path))
	}
	if f.Signs && record.Unsigned != nil {
		return nil
	}
	record.Dir = f.Dir
	record.store = images.CachedLayout(filepath.Join(f.Dir, LayoutDir), f.Cache)
	record.inFolder = true
	f.records = append(f.records, record)
	return nil
}

// recordText is a record's file with the content that it had.
type recordText struct{ path, digest string }

// parseOnce spares parsing years of records each time that a build reads the folder anew.
func (h *History) parseOnce(path string, raw []byte) (*Release, error) {
	first, err := h.parsed.Get(recordText{path, store.Digest(raw)}, func() (*Release, error) { return parse(path, raw) })
	if err != nil {
		return nil, err
	}
	return new(*first), nil
}

// readIndexes reads the repository in the RPMs' folder, and that of each distribution.
func (f *folderHistory) readIndexes() error {
	root := os.DirFS(f.Dir)
	plain, _ := fs.Glob(root, path.Join(RPMDir, yum.MetadataDir))
	byDist, _ := fs.Glob(root, path.Join(RPMDir, "*", yum.MetadataDir))
	for _, metadata := range append(plain, byDist...) {
		dir := path.Dir(metadata)
		listed, err := yum.Listed(filepath.Join(f.Dir, dir))
		if err != nil {
			return err
		}
		for name, digest := range listed {
			f.listed[path.Join(dir, name)] = digest
		}
	}
	return nil
}

// guardsRPM reports whether a record's RPM may not be replaced in this folder.
func (f *folderHistory) guardsRPM(ctx context.Context, r folderRecord, rpm RPM) bool {
	if r.always || f.listed[rpm.File] == rpm.Digest {
		return true
	}
	if r.onlyListed {
		return false
	}
	present, err := f.hash(ctx, filepath.Join(f.Dir, rpm.File))
	return err == nil && present.Blob == rpm.Blob
}

// guardsImage reports whether a record's tag may not move in this folder's layout.
func (f *folderHistory) guardsImage(ctx context.Context, r folderRecord, image Image) bool {
	if r.Registry != "" || r.onlyListed {
		return false
	}
	current, err := r.store.Resolve(ctx, image.Name, image.Tag)
	return r.always || err == nil && current == image.Digest
}

func (f *folderHistory) builds(ctx context.Context, q Query) (found []Match) {
	for _, r := range f.records {
		for _, m := range r.builds(q) {
			guarded := func(rpm RPM) bool { return slices.Contains(m.Build.RPMs, rpm.FileName()) && f.guardsRPM(ctx, r, rpm) }
			// A build of images alone replaces no RPM.
			if len(q.Build.RPMs) > 0 && slices.ContainsFunc(m.Component.RPMs, guarded) {
				found = append(found, m)
			}
		}
	}
	return found
}

func (f *folderHistory) withImage(ctx context.Context, name, tag string) (found []*Release) {
	for _, r := range f.records {
		if _, image, ok := r.Image(name); ok && image.Tag == tag && f.guardsImage(ctx, r, image) {
			found = append(found, r.Release)
		}
	}
	return found
}

// conflicts returns the names of a record that the folder has given to other content.
func (f *folderHistory) conflicts(ctx context.Context, record *Record) (conflicts Conflicts) {
	ours := map[string]name{}
	for _, n := range record.names() {
		// Images that go to a registry leave the folder's layout alone.
		if n.kind == rpmName || n.kind == imageName && record.Registry == "" {
			ours[n.title] = n
		}
	}
	differs := func(title, digest string) bool {
		n, named := ours[title]
		return named && n.digest != digest
	}
	refuse := func(title, where string) {
		conflicts = append(conflicts, ours[title].listedIn(where))
		delete(ours, title)
	}
	for _, r := range f.records {
		for _, rpm := range r.AllRPMs() {
			if differs(rpm.FileName(), rpm.Digest) && f.guardsRPM(ctx, r, rpm) {
				refuse(rpm.FileName(), r.Path)
				conflicts[len(conflicts)-1].Unsigned = rpm.SignedBy != "" && record.RPMKey == ""
			}
		}
		for _, image := range r.Images() {
			if title := image.Name + ":" + image.Tag; differs(title, image.Digest) && f.guardsImage(ctx, r, image) {
				refuse(title, r.Path)
			}
		}
	}
	for _, file := range slices.Sorted(maps.Keys(f.listed)) {
		if differs(path.Base(file), f.listed[file]) {
			refuse(path.Base(file), filepath.Join(f.Dir, path.Dir(file), yum.MetadataDir))
		}
	}
	return conflicts
}
