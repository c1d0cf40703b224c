package git

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
)

// The modes of a tree's entries.
const (
	executableMode = "100755"
	submoduleMode  = "160000"
	linkMode       = "120000"
)

type blob struct{ mode, id, path string }

// Extract writes a commit's files into dir as they are stored: no attribute or
// filter applies. Submodules are left out.
func (r Repo) Extract(ctx context.Context, commit, dir string) error {
	listing, err := r.output(ctx, "ls-tree", "-r", "-z", "--full-tree", commit)
	if err != nil {
		return err
	}
	var blobs []blob
	var ids strings.Builder
	for entry := range strings.SplitSeq(listing, "\x00") {
		about, name, _ := strings.Cut(entry, "\t")
		if f := strings.Fields(about); len(f) == 3 && f[1] == "blob" {
			blobs = append(blobs, blob{f[0], f[2], name})
			ids.WriteString(f[2] + "\n")
		}
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	from, to := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = to.CloseWithError(r.run(ctx, strings.NewReader(ids.String()), to, "cat-file", "--batch"))
	}()
	defer func() {
		_ = from.Close()
		<-done
	}()
	batch := bufio.NewReader(from)
	for _, b := range blobs {
		if err := b.write(root, batch); err != nil {
			return problem.New("cannot take %s from commit %.12s: %w", b.path, commit, err).
				Hint("check the free space in TMPDIR, and the repository with `git fsck`")
		}
	}
	return nil
}

// write takes the next answer of cat-file: a header, the content, and a line feed.
func (b blob) write(root *os.Root, batch *bufio.Reader) error {
	header, err := batch.ReadString('\n')
	if err != nil {
		return err
	}
	var size int64
	if _, err := fmt.Sscanf(header, b.id+" blob %d", &size); err != nil {
		return fmt.Errorf("git answered %q", header)
	}
	if err := root.MkdirAll(path.Dir(b.path), 0o755); err != nil {
		return err
	}
	if err := b.create(root, io.LimitReader(batch, size)); err != nil {
		return err
	}
	_, err = batch.Discard(1)
	return err
}

func (b blob) create(root *os.Root, content io.Reader) error {
	mode := fs.FileMode(0o644)
	switch b.mode {
	case linkMode:
		target, err := io.ReadAll(content)
		return cmp.Or(err, root.Symlink(string(target), b.path))
	case executableMode:
		mode = 0o755
	}
	file, err := root.OpenFile(b.path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return cmp.Or(err, file.Close())
}
