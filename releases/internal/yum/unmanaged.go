package yum

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"

	rpmutils "github.com/sassoftware/go-rpmutils"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/safefile"
)

// optFlagsTag is a tag that rpmbuild always writes, and caasrel never.
const optFlagsTag = 1122

// IsOwnPackage reports whether the file at path is an RPM that caasrel built.
func IsOwnPackage(path string) bool {
	if !bytes.HasPrefix(safefile.Head(path), []byte("\xed\xab\xee\xdb")) {
		return false
	}
	h, err := readHeader(path)
	return err == nil && h.text(rpmutils.BUILDHOST) == "localhost" && !h.HasTag(optFlagsTag)
}

var ownMetadata = regexp.MustCompile(`^(repomd\.xml(\.asc)?|[0-9a-f]{64}-(primary|filelists|other|updateinfo)\.xml\.gz)$`)

// MayWrite fails if Write or Remove would destroy a file in dir that caasrel did
// not write. known says that caasrel has made a repository there before.
func MayWrite(dir string, known bool) error {
	settings := filepath.Join(dir, RepoName)
	err := safefile.MayReplace(settings, func(path string) bool {
		head := safefile.Head(path)
		return bytes.Contains(head, []byte("[caasrel]")) || bytes.Contains(head, []byte("# Where this folder is served"))
	})
	if err != nil {
		return err
	}
	if err := safefile.MayReplace(filepath.Join(dir, keyName), func(string) bool { return len(readKeys(dir)) > 0 }); err != nil {
		return err
	}
	metadataDir := filepath.Join(dir, MetadataDir)
	entries, err := os.ReadDir(metadataDir)
	if err != nil {
		return safefile.MayReplace(metadataDir, func(string) bool { return false })
	}
	_, noSettings := os.Stat(settings)
	for _, e := range entries {
		switch {
		case safefile.IsTemp(e.Name()):
		case noSettings != nil && !known:
			return problem.In(dir, "has a yum repository that caasrel did not write").Hint("write the output to another folder")
		case e.IsDir() || !ownMetadata.MatchString(e.Name()):
			return safefile.Unmanaged(filepath.Join(metadataDir, e.Name()))
		}
	}
	return nil
}
