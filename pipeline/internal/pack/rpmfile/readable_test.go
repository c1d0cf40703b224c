package rpmfile

import (
	"testing"

	"github.com/google/rpmpack"
	rpmutils "github.com/sassoftware/go-rpmutils"

	"github.com/caasrel/caasrel/spec"
)

func TestListsAreHeldToRPMsLimit(t *testing.T) {
	pkg := Package{Package: &spec.Package{Name: "a"}}
	for length, fits := range map[int]bool{maxListLength: true, maxListLength + 1: false} {
		_, header, err := headers(rpmpack.RPMMetaData{Name: "a"}, entries{rpmutils.FILEMODES: rpmpack.EntryUint16(make([]uint16, length))}, nil)
		must(t, err)
		if err := pkg.checkHeader(header); (err == nil) != fits {
			t.Errorf("%d files: %v", length, err)
		}
	}
}
