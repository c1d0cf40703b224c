package sbom

import (
	"debug/buildinfo"
	"debug/elf"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/module"
)

// stampedVersion returns the version that a program's build gave it, or "" if
// there is none, or more than one.
func stampedVersion(file string, info *buildinfo.BuildInfo) string {
	var flags string
	for _, setting := range info.Settings {
		if setting.Key == "-ldflags" {
			flags = setting.Value
		}
	}
	if version := soleVersion(info.Main.Path, flagValues(info.Main.Path, flags)); version != "" {
		return version
	}
	program, err := elf.Open(file)
	if err != nil {
		return ""
	}
	defer func() { _ = program.Close() }()
	variables := readVariables(program)
	if symbols, err := program.Symbols(); err == nil {
		return soleVersion(info.Main.Path, variables.named(info.Main.Path, symbols))
	}
	if flags != "" {
		return "" // They name every variable that the linker set, and none was the program's version.
	}
	// -trimpath hides the flags, and -s the variables' names.
	return soleVersion(info.Main.Path, variables.setByLinker())
}

func soleVersion(modulePath string, texts []string) string {
	versions := map[string]bool{}
	for _, text := range texts {
		if version := versionFor(modulePath, text); version != "" {
			versions[version] = true
		}
	}
	if len(versions) != 1 {
		return ""
	}
	return slices.Collect(maps.Keys(versions))[0]
}

// flagValues returns what -X gives to the program's own version variables.
func flagValues(modulePath, flags string) (values []string) {
	for _, word := range strings.Fields(strings.NewReplacer(`"`, " ", `'`, " ").Replace(flags)) {
		symbol, value, _ := strings.Cut(strings.TrimPrefix(word, "-X="), "=")
		if isOwnVersion(modulePath, symbol) {
			values = append(values, value)
		}
	}
	return values
}

// sharedVersionPackages are libraries whose variables hold the version of the program that uses them.
var sharedVersionPackages = []string{"k8s.io/component-base/version", "github.com/prometheus/common/version", "sigs.k8s.io/release-utils/version"}

// isOwnVersion reports whether a variable, as PACKAGE.NAME, holds the program's version and not a library's.
func isOwnVersion(modulePath, symbol string) bool {
	name := path.Ext(symbol)
	pkg := strings.TrimSuffix(symbol, name)
	if !slices.Contains([]string{".version", ".gitversion", ".buildversion", ".appversion"}, strings.ToLower(name)) {
		return false
	}
	// Other programs give this variable the version of the Kubernetes libraries that they use.
	if strings.HasPrefix(pkg, "k8s.io/") && !strings.HasPrefix(modulePath, "k8s.io/") {
		return false
	}
	if pkg == "main" || slices.Contains(sharedVersionPackages, pkg) {
		return true
	}
	root, _, _ := module.SplitPathVersion(modulePath)
	inModule := pkg == modulePath || pkg == root || strings.HasPrefix(pkg, root+"/") && !strings.Contains(pkg, "/vendor/")
	return inModule && (pkg == modulePath || slices.Contains([]string{"version", "cmd", "build", "buildinfo", "app"}, path.Base(pkg)))
}

// variables are the initial values of a program's global variables.
type variables struct {
	program *elf.File
	data    []byte
	address uint64
	// word is the size of a pointer.
	word uint64
}

// maxData bounds the section of variables, which is some hundred KiB in the largest programs.
const maxData = 64 << 20

func readVariables(program *elf.File) variables {
	v := variables{program: program, word: 8}
	if program.Class == elf.ELFCLASS32 {
		v.word = 4
	}
	if section := program.Section(".data"); section != nil && section.Size <= maxData {
		v.data, _ = section.Data() // What cannot be read holds no version.
		v.address = section.Addr
	}
	return v
}

func (v variables) wordAt(offset uint64) uint64 {
	if v.word == 4 {
		return uint64(v.program.ByteOrder.Uint32(v.data[offset:]))
	}
	return v.program.ByteOrder.Uint64(v.data[offset:])
}

// stringAt reads the variable at an offset as a string of a version's length. The
// linker ends a string from -X with a zero byte, and the compiler does not.
func (v variables) stringAt(offset uint64) (text string, terminated bool) {
	size := uint64(len(v.data))
	constants := v.program.Section(".rodata")
	if constants == nil || constants.ReaderAt == nil || offset > size || size-offset < 2*v.word {
		return "", false
	}
	pointer := v.wordAt(offset)
	length := v.wordAt(offset + v.word)
	if length < uint64(len("1.2.3")) || length > 128 || pointer < constants.Addr || pointer-constants.Addr > constants.Size {
		return "", false
	}
	content := make([]byte, length+1)
	if _, err := constants.ReadAt(content, int64(pointer-constants.Addr)); err != nil {
		return "", false
	}
	return string(content[:length]), content[length] == 0
}

// named returns the values of the program's own version variables.
func (v variables) named(modulePath string, symbols []elf.Symbol) (values []string) {
	for _, symbol := range symbols {
		if elf.ST_TYPE(symbol.Info) != elf.STT_OBJECT || symbol.Value < v.address || !isOwnVersion(modulePath, symbol.Name) {
			continue
		}
		text, _ := v.stringAt(symbol.Value - v.address)
		values = append(values, text)
	}
	return values
}

// setByLinker returns the strings that -X set, whatever their variables were called.
func (v variables) setByLinker() (values []string) {
	for offset := uint64(0); offset < uint64(len(v.data)); offset += v.word {
		if text, terminated := v.stringAt(offset); terminated {
			values = append(values, text)
		}
	}
	return values
}
