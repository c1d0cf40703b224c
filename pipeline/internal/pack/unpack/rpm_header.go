package unpack

import (
	"encoding/binary"
	"slices"

	"github.com/sassoftware/go-rpmutils"
)

// The tags that rpm adds to a header when it installs the package.
const (
	tagSigMD5       = 261
	tagSHA1Header   = 269
	tagSHA256Header = 273
	tagInstallTime  = 1008
	tagFileStates   = 1029
	tagInstallTID   = 1128
)

// installedHeader returns a package's main header as rpm's database stores it. The added
// tags follow the signed ones, which stay as they are. The build's time stands for the installation's.
func installedHeader(header *rpmutils.RpmHeader, main []byte, files int) []byte {
	const introSize, entrySize = 16, 16
	dataAt := introSize + entrySize*int(binary.BigEndian.Uint32(main[8:]))
	index := slices.Clone(main[introSize:dataAt])
	data := slices.Clone(main[dataAt:])
	add := func(tag, kind, count int, value []byte) {
		for kind == rpmutils.RPM_INT32_TYPE && len(data)%4 != 0 {
			data = append(data, 0)
		}
		for _, number := range []int{tag, kind, len(data), count} {
			index = binary.BigEndian.AppendUint32(index, uint32(number))
		}
		data = append(data, value...)
	}
	if sum, _ := header.GetBytes(rpmutils.SIG_MD5); len(sum) > 0 {
		add(tagSigMD5, rpmutils.RPM_BIN_TYPE, len(sum), sum)
	}
	if sum, _ := header.GetString(rpmutils.SIG_SHA1); sum != "" {
		add(tagSHA1Header, rpmutils.RPM_STRING_TYPE, 1, []byte(sum+"\x00"))
	}
	if sum, _ := header.GetString(rpmutils.SIG_SHA256); sum != "" {
		add(tagSHA256Header, rpmutils.RPM_STRING_TYPE, 1, []byte(sum+"\x00"))
	}
	when := make([]byte, 4)
	if built, _ := header.GetUint32s(rpmutils.BUILDTIME); len(built) > 0 {
		binary.BigEndian.PutUint32(when, built[0])
	}
	add(tagInstallTime, rpmutils.RPM_INT32_TYPE, 1, when)
	if files > 0 {
		add(tagFileStates, rpmutils.RPM_CHAR_TYPE, files, make([]byte, files)) // Zero is "normal".
	}
	add(tagInstallTID, rpmutils.RPM_INT32_TYPE, 1, when)
	sizes := binary.BigEndian.AppendUint32(nil, uint32(len(index)/entrySize))
	sizes = binary.BigEndian.AppendUint32(sizes, uint32(len(data)))
	return slices.Concat(sizes, index, data)
}
