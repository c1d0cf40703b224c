package oci

import (
	"archive/tar"
	"cmp"
	"context"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
)

const maxLinks = 8

// ExtractProgram writes the program that a container's command names: a path,
// or a name in the usual folders of PATH.
func (a *Artifact) ExtractProgram(ctx context.Context, w io.Writer, command string) error {
	wanted := []string{path.Clean("/" + command)}
	if !strings.Contains(command, "/") {
		wanted = append(wanted, "/usr/local/bin/"+command, "/usr/bin/"+command, "/bin/"+command)
	}
	for range maxLinks + 1 {
		found, link, err := a.extract(ctx, w, wanted)
		if found || err != nil {
			return err
		}
		if link == "" {
			break
		}
		wanted = []string{link}
	}
	return problem.New("the image has no %s", command).Hint("make the manifest's command and the image's files agree")
}

// extract writes the topmost of the wanted files. If that is a link, it returns its target instead.
func (a *Artifact) extract(ctx context.Context, w io.Writer, wanted []string) (found bool, link string, err error) {
	for _, layer := range slices.Backward(a.Layers) {
		found, link, err = layer.extract(ctx, w, wanted)
		if found || link != "" || err != nil {
			return found, link, err
		}
	}
	return false, "", nil
}

func (b Blob) extract(ctx context.Context, w io.Writer, wanted []string) (found bool, link string, err error) {
	err = b.Walk(ctx, func(h *tar.Header, content io.Reader) error {
		name := path.Clean("/" + h.Name)
		if below, ok := strings.CutPrefix(wanted[0], name+"/"); ok && len(wanted) == 1 && h.Typeflag == tar.TypeSymlink {
			link = path.Join(targetOf(h), below)
			return fs.SkipAll
		}
		if !slices.Contains(wanted, name) {
			return nil
		}
		switch h.Typeflag {
		case tar.TypeReg:
			found = true
			_, err := io.Copy(io.MultiWriter(w, progress.Meter{Ctx: ctx}), content)
			return cmp.Or(err, fs.SkipAll)
		case tar.TypeLink, tar.TypeSymlink:
			link = targetOf(h)
			return fs.SkipAll
		}
		return nil
	})
	return found, link, err
}

func targetOf(link *tar.Header) string {
	if link.Typeflag == tar.TypeLink || path.IsAbs(link.Linkname) {
		return path.Clean("/" + link.Linkname)
	}
	return path.Join(path.Dir(path.Clean("/"+link.Name)), link.Linkname)
}
