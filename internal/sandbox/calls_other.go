//go:build !amd64 && !arm64

package sandbox

// With no table of system calls there is no sandbox, which Best reports.
const auditArch = 0

var (
	chownCalls []uint32
	pathCalls  map[uint32]pathCall
)
