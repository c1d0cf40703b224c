package sbom

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestProgramsInTarFilesAreListedOrAGap(t *testing.T) {
	self, err := os.Executable()
	check(t, err)
	program, err := os.ReadFile(self)
	check(t, err)
	plugins := bytesOf(t, layerOf(t, "bin/plugin", string(program)))
	upx := "\x7fELF" + strings.Repeat("\x00", 232) + "UPX!" + strings.Repeat("\x00", smallestBinary)
	deep := "text"
	for range maxTarDepth + 1 {
		deep = bytesOf(t, layerOf(t, "inner", deep))
	}
	for name, c := range map[string]struct {
		content string
		listed  bool
		gap     string
	}{
		"a program":    {plugins, true, ""},
		"no program":   {bytesOf(t, layerOf(t, "README", "text")), false, ""},
		"no tar file":  {"\x1f\x8b\x08 and no more", false, ""},
		"cut short":    {plugins[:len(plugins)/2], false, "damaged"},
		"UPX":          {upx, false, "UPX"},
		"UPX in a tar": {bytesOf(t, layerOf(t, "bin/plugin", upx)), false, "UPX"},
		"too deep":     {deep, false, "nested"},
	} {
		inspector := newInspector(t)
		content, err := inspector.Cache.PutBytes([]byte(c.content))
		check(t, err)
		facts, err := inspector.Packed(t.Context(), content)
		check(t, err)
		inBase, baseGaps := imageOf(t, nil, layerOf(t, "opt/file", c.content))
		packed := File{Path: "/opt/file", Facts: facts}
		for _, f := range []File{packed, inBase.Files[0]} {
			if slices.ContainsFunc(f.Modules, func(m Module) bool { return m.Path == stdlib }) != c.listed {
				t.Errorf("%s: got the modules %v", name, f.Modules)
			}
		}
		for _, gaps := range [][]string{Unlisted([]File{packed}), baseGaps} {
			if !strings.Contains(strings.Join(gaps, " "), c.gap) || (len(gaps) == 0) != (c.gap == "") {
				t.Errorf("%s: got the gaps %q, want %q", name, gaps, c.gap)
			}
		}
	}
}
