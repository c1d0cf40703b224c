package releases

import (
	"context"
	"os"
	"path/filepath"

	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/releases/internal/yum"
)

// IndexFolder gives a scratch folder an unsigned yum index of some RPMs in it, so that dnf can choose among them.
func IndexFolder(ctx context.Context, dir string, rpms []store.File) error {
	var files []yum.File
	for _, rpm := range rpms {
		files = append(files, yum.File{Name: filepath.Base(rpm.Path), Path: rpm.Path, Blob: rpm.Blob})
	}
	metadata, err := yum.SignedMetadata(ctx, files, nil)
	if err != nil {
		return err
	}
	dir = filepath.Join(dir, yum.MetadataDir)
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	for name, data := range metadata {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o644); err != nil {
			return err
		}
	}
	return nil
}
