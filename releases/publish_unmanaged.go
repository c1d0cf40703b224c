package releases

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases/internal/yum"
	"github.com/caasrel/caasrel/releases/sbom"
)

// outputFolder is a destination's folder before a release is written to it.
type outputFolder struct {
	Destination
	// last is the folder's record, if it has one.
	last *Release
}

func (to Destination) outputFolder() outputFolder {
	folder := outputFolder{Destination: to}
	if path := filepath.Join(to.Dir, RecordName); safefile.Head(path) != nil {
		folder.last, _ = openFile(path) // mayWriteRecord reports one that cannot be read.
	}
	return folder
}

// wasUsed reports whether caasrel has written to the folder, or begun to.
func (f outputFolder) wasUsed() bool {
	return f.last != nil || ignoresAll(f.Dir) || safefile.Head(filepath.Join(f.Dir, safefile.LedgerName)) != nil
}

// refuseUnmanaged fails if the release would replace a file that caasrel did not write.
func (to Destination) refuseUnmanaged(ctx context.Context, draft *Draft) error {
	if to.Dir == "" {
		return nil
	}
	if err := mayWriteRecord(filepath.Join(to.Dir, RecordName)); err != nil {
		return err
	}
	if named := to.namedPath(draft.Record); named != "" {
		if err := mayWriteRecord(named); err != nil {
			return err
		}
	}
	f := to.outputFolder()
	return cmp.Or(f.mayWriteKey(), f.mayWriteFiles(ctx, draft), f.mayWriteIndexes(draft), f.mayWriteLayout(ctx, draft), f.mayWriteRendered(draft))
}

func isRecord(path string) bool {
	_, err := openFile(path)
	return err == nil
}

// mayWriteRecord covers the signatures too, which are replaced or removed with a record.
func mayWriteRecord(path string) error {
	if err := safefile.MayReplace(path, isRecord); err != nil {
		return err
	}
	isSignature := func(path string) bool {
		der, err := base64.StdEncoding.DecodeString(strings.TrimSpace(string(safefile.Head(path))))
		return err == nil && len(der) >= 64
	}
	isBundle := func(path string) bool {
		return bytes.Contains(safefile.Head(path), []byte("application/vnd.dev.sigstore.bundle"))
	}
	// Beside a record, even a damaged signature belongs to it, and may be replaced.
	if len(safefile.Head(path)) > 0 {
		isSignature = func(string) bool { return true }
		isBundle = isSignature
	}
	return cmp.Or(safefile.MayReplace(path+SignatureSuffix, isSignature), safefile.MayReplace(path+SigstoreSuffix, isBundle))
}

func (f outputFolder) mayWriteKey() error {
	if f.Key == nil {
		return nil
	}
	// Beside a private key, or in a workspace, the public key is the user's.
	isUsers := slices.ContainsFunc([]string{"cosign.key", "caasrel.yaml"}, func(name string) bool {
		_, err := os.Lstat(filepath.Join(f.Dir, name))
		return err == nil
	})
	return safefile.MayReplace(filepath.Join(f.Dir, PublicKeyName), func(path string) bool {
		old, err := images.LoadPublicKey(path, safefile.Head(path))
		return err == nil && (bytes.Equal(old.PEM, f.Key.PEM) || f.wasUsed() && !isUsers)
	})
}

// writeKey keeps the key that it replaces, which may be all that verifies the folder's earlier releases.
func (to Destination) writeKey() error {
	path := filepath.Join(to.Dir, PublicKeyName)
	if old, err := images.LoadPublicKey(path, safefile.Head(path)); err == nil {
		if bytes.Equal(old.PEM, to.Key.PEM) {
			return nil
		}
		if !to.Scratch {
			name := store.Hex(store.Digest(old.PEM))[:16] + ".pub"
			if err := safefile.WriteSynced(filepath.Join(to.Dir, historyDir, name), old.PEM, 0o644); err != nil {
				return err
			}
		}
	}
	return safefile.Write(path, to.Key.PEM, 0o644)
}

func (f outputFolder) mayWriteFiles(ctx context.Context, draft *Draft) error {
	listed := map[string]bool{}
	if f.last != nil {
		for _, name := range f.last.fileNames() {
			listed[name] = true
		}
	}
	for _, file := range draft.Record.files() {
		err := safefile.MayReplace(filepath.Join(f.Dir, file.File), func(path string) bool {
			if listed[file.File] || yum.IsOwnPackage(path) || sbom.IsOwn(path) {
				return true
			}
			present, err := f.hash(ctx, path)
			return err == nil && present.Blob == file.Blob
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (f outputFolder) mayWriteIndexes(draft *Draft) error {
	if !draft.imported && !f.Repo {
		return nil
	}
	for _, dir := range draft.Record.RPMDirs() {
		if err := yum.MayWrite(filepath.Join(f.Dir, dir), f.last != nil); err != nil {
			return err
		}
	}
	return nil
}

// mayWriteLayout lets a release join someone else's layout, but move none of its tags.
func (f outputFolder) mayWriteLayout(ctx context.Context, draft *Draft) error {
	if draft.Record.Registry != "" || len(draft.Record.Images()) == 0 {
		return nil
	}
	dir := filepath.Join(f.Dir, LayoutDir)
	err := safefile.MayReplace(filepath.Join(dir, "oci-layout"), func(path string) bool {
		return bytes.Contains(safefile.Head(path), []byte(`"imageLayoutVersion"`))
	})
	if err != nil {
		return err
	}
	layout := images.Layout(dir)
	wasUsed := f.wasUsed()
	for _, image := range draft.Record.Images() {
		current, err := layout.Resolve(ctx, image.Name, image.Tag)
		if err != nil && (!wasUsed || !errors.Is(err, oci.ErrDamaged)) {
			return err
		}
		if current != "" && current != image.Digest && !wasUsed {
			return problem.In(dir, "has an image %s:%s that caasrel did not write", image.Name, image.Tag).Hint("write the output to another folder")
		}
	}
	return nil
}
