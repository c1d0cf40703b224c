package rpmbuild

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/spec"
)

// manualPages match, below /usr, what rpmbuild compresses.
const manualPages = "{man/man*,man/*/man*,info,share/man/man*,share/man/*/man*,share/info,share/doc/*/man/man*,lib/*/man/man*,share/fish/man/man*}"

var pageReaders = map[string]string{".gz": "gzip", ".Z": "gzip", ".bz2": "bzip2", ".xz": "xz", ".lzma": "xz", ".zst": "zstd", ".zstd": "zstd"}

// compressesManuals is true unless the spec turns that step of rpmbuild off.
func compressesManuals(s *spec.Spec) bool {
	return !slices.ContainsFunc([]string{"__spec_install_post", "__os_install_post", "__brp_compress"}, func(name string) bool {
		return dropsStep(s, name, "brp-compress")
	})
}

// compressManuals compresses manual and info pages, because %files sections name
// them with .gz. It uses the gzip program, whose bytes rpmbuild's packages have.
func (b *build) compressManuals(ctx context.Context, install *spec.Script) error {
	if !compressesManuals(b.Spec) {
		return nil
	}
	usr := b.root() + "/usr"
	var script []string
	compressed := map[uint64]string{}
	pages, _ := glob(usr, manualPages) // The pattern is a constant, within the limit.
	for _, dir := range pages {
		err := filepath.Walk(filepath.Join(usr, dir), func(page string, info fs.FileInfo, err error) error {
			if err == nil && !info.IsDir() && info.Name() != "dir" {
				script = append(script, compressPage(page, info, compressed)...)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	if len(script) == 0 {
		return nil
	}
	return b.shell(ctx, installPost, install, b.top, strings.Join(script, "\n"))
}

// compressPage returns the commands for one page. compressed holds the result
// for each inode, so that hard links stay linked.
func compressPage(page string, info fs.FileInfo, compressed map[uint64]string) (commands []string) {
	from := process.Quote(page)
	to := process.Quote(uncompressedName(page) + ".gz")
	if target, err := os.Readlink(page); err == nil {
		return []string{"rm " + from, "ln -sf " + process.Quote(uncompressedName(target)+".gz") + " " + to}
	}
	inode := info.Sys().(*syscall.Stat_t).Ino
	if first, ok := compressed[inode]; ok {
		return []string{"rm " + from, "ln -f " + first + " " + to}
	}
	compressed[inode] = to
	if reader := pageReaders[filepath.Ext(page)]; reader != "" {
		commands = []string{reader + " -d -f " + from, "rm -f " + from}
	}
	return append(commands, "gzip -9 -n -f "+process.Quote(uncompressedName(page)))
}

func uncompressedName(page string) string {
	if ext := filepath.Ext(page); pageReaders[ext] != "" {
		return strings.TrimSuffix(page, ext)
	}
	return page
}
