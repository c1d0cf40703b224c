package rpmbuild

import (
	"fmt"
	"strings"

	"github.com/caasrel/caasrel/internal/elfarch"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmfile"
	"github.com/caasrel/caasrel/spec"
)

// wrongArchPrograms warns of programs that the package's hosts cannot run, as
// `uname -m` in a script gives for all but this machine's architecture.
func wrongArchPrograms(pkg rpmfile.Package, arch spec.Arch) (warnings []string) {
	for _, f := range pkg.Contents {
		if pkg.Arch == "noarch" || f.Content.Size == 0 || !strings.Contains(f.Path, "bin/") && !strings.Contains(f.Path, "/libexec/") {
			continue
		}
		if is := elfarch.Mismatch(f.Content.Head(elfarch.HeadSize), arch.Go); is != "" {
			warnings = append(warnings, fmt.Sprintf("%s is a program for %s, in a package for %s; choose it by %%{goarch}", f.Path, is, arch.Go))
		}
	}
	return warnings
}
