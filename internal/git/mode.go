package git

import "io/fs"

// PortableMode keeps of a file's mode what git keeps.
func PortableMode(mode fs.FileMode) fs.FileMode {
	if mode&0o100 != 0 {
		return 0o755
	}
	return 0o644
}
