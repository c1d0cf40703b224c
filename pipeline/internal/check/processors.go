package check

import (
	"bufio"
	"context"
	"fmt"
	"io"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/elfarch"
	"github.com/caasrel/caasrel/internal/executable"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/check/rules"
	"github.com/caasrel/caasrel/releases/rpmchunk"
)

// nativeFile is a program or a library, with its processor by Go's name.
type nativeFile struct{ path, arch string }

// addProgram adds a defect if a file does not fit the architecture of its artifact, which holder words.
func (v *verdict) addProgram(artifact string, f nativeFile, arch, holder string) {
	if elfarch.Fits(f.arch, arch) {
		return
	}
	v.defects = append(v.defects, rules.Defect{
		Rule: rules.ForeignProgram, Artifact: artifact, Path: f.path,
		Message: fmt.Sprintf("%s is a program for %s, in %s for %s", f.path, f.arch, holder, arch),
		Fix:     "choose the file by %{goarch}, or build it with GOARCH=%{goarch}; for firmware or a cross-compiler's files, waive the rule",
	})
}

// isLocal reports whether a blob can be read with no download.
func isLocal(cache *store.Store, blob oci.Blob) bool {
	if blob.MountSource == "" {
		return true
	}
	_, ok := cache.Get(blob.Digest.String())
	return ok
}

// addLarge finds the processor of a large file of an RPM.
func (l *listing) addLarge(cache *store.Store, f rpmchunk.File, open func() (io.Reader, error)) error {
	content, err := open()
	if err != nil {
		return err
	}
	head, err := bufio.NewReader(content).Peek(elfarch.HeadSize)
	if err != nil {
		return err
	}
	arch := elfarch.Of(head)
	executable.PutArch(cache, f.Blob, arch)
	l.addNative(f.Path, arch)
	return nil
}

func (l *listing) addNative(path, arch string) {
	if arch != "" {
		l.native = append(l.native, nativeFile{path, arch})
	}
}

// lookUpUnread asks the caches for the processors of the large files that stay in the registry.
func (l *listing) lookUpUnread(ctx context.Context, cache *store.Store) error {
	type answer struct {
		arch  string
		known bool
	}
	files := l.unread
	answers, err := parallel.Requests(ctx, files, func(ctx context.Context, f rpmchunk.File) (a answer, _ error) {
		a.arch, a.known = executable.CachedArch(ctx, cache, f.Blob)
		return a, nil
	})
	l.unread = nil
	for i, a := range answers {
		l.addNative(files[i].Path, a.arch)
		if !a.known {
			l.unread = append(l.unread, files[i])
		}
	}
	return err
}
