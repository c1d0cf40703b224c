package rpmfile

import (
	"encoding/binary"

	"github.com/google/rpmpack"
	rpmutils "github.com/sassoftware/go-rpmutils"
)

// The byte of the lead that tells a source RPM.
const (
	leadTypeOffset = 7
	leadTypeSource = 1
)

func (pkg Package) isSource() bool { return pkg.SourceRPM == "" }

// sourceHeader returns a header with no SOURCERPM tag, by which rpm knows a source RPM.
// rpmpack always writes that tag, so its entry is renumbered to SOURCEPACKAGE.
func sourceHeader(meta rpmpack.RPMMetaData, tags entries) ([]byte, error) {
	const entrySize = 16
	tags[rpmutils.SOURCERPM] = number(1)
	_, header, err := headers(meta, tags, nil)
	if err != nil {
		return nil, err
	}
	for i := range int(binary.BigEndian.Uint32(header[8:])) {
		entry := header[entrySize*(i+1):]
		if binary.BigEndian.Uint32(entry) == rpmutils.SOURCERPM {
			binary.BigEndian.PutUint32(entry, tagSourcePackage)
		}
	}
	return header, nil
}
