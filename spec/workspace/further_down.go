package workspace

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/caasrel/caasrel/internal/paths"
	"github.com/caasrel/caasrel/internal/problem"
)

const (
	// searchedAtMost keeps the answer quick in a folder as large as a home.
	searchedAtMost = 5000
	shownAtMost    = 10
)

// SpecsFurtherDown returns an error that names the specs below a folder with no components, and
// says how to add them. It returns nil if it finds none.
func SpecsFurtherDown(dir string) error {
	var specs, tops []string
	queue := foldersIn(dir)
	for i := 0; i < len(queue) && i < searchedAtMost; i++ {
		folder := queue[i]
		name, _ := filepath.Rel(dir, folder)
		if strings.HasPrefix(filepath.Base(folder), ".") {
			continue
		}
		if paths.Exists(filepath.Join(folder, ConfigName)) {
			return problem.In(dir, "there are no components here, but %s is a workspace", name).Hint("name it with -C %s", name)
		}
		found := specsOf(folder)
		if len(found) == 0 {
			queue = append(queue, foldersIn(folder)...)
			continue
		}
		for _, file := range found {
			specs = append(specs, name+strings.TrimPrefix(file.path, folder))
		}
		top, _, _ := strings.Cut(name, "/")
		tops = append(tops, strconv.Quote(top))
	}
	if len(specs) == 0 {
		return nil
	}
	if len(specs) > shownAtMost {
		specs = append(specs[:shownAtMost], "and more")
	}
	slices.Sort(tops)
	return problem.In(dir, "there are no components here, but there are specs further down:\n  %s", strings.Join(specs, "\n  ")).
		Hint("to add them, write `components: [%s]` in %s", strings.Join(slices.Compact(tops), ", "), ConfigName)
}
