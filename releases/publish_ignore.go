package releases

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/git"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/safefile"
)

// ignoreAll is the .gitignore of a folder that holds only caasrel's output.
const ignoreAll = "*\n"

func ignoresAll(dir string) bool {
	return safefile.Holds(filepath.Join(dir, ".gitignore"), []byte(ignoreAll))
}

// ignoreOwnFolder makes an output folder, and has git ignore it unless it holds a user's file.
func ignoreOwnFolder(dir string) error {
	entries, _ := os.ReadDir(dir)
	isUsers := func(e fs.DirEntry) bool {
		isDryRun := e.Name() == DryRunDir && ignoresAll(filepath.Join(dir, DryRunDir))
		return !isDryRun && !safefile.IsTemp(e.Name())
	}
	if slices.ContainsFunc(entries, isUsers) {
		return nil
	}
	return safefile.Write(filepath.Join(dir, ".gitignore"), []byte(ignoreAll), 0o644)
}

// absentOutput returns the paths that a release may add to a folder, and that it does not have. A new folder stands for its files.
func absentOutput(dir string, draft *Draft) (absent []string) {
	names := []string{
		RecordName, RecordName + SignatureSuffix, RecordName + SigstoreSuffix, PublicKeyName, safefile.LedgerName,
		RPMDir, SourceRPMDir, LayoutDir, RenderedDir, historyDir, yumIndexDir, approvalsDir, unsignedDir,
	}
	for _, name := range slices.Concat(names, draft.Record.fileNames(), slices.Sorted(maps.Keys(draft.Rendered))) {
		top, _, _ := strings.Cut(name, "/")
		if !slices.Contains(absent, top) && !exists(filepath.Join(dir, name)) {
			absent = append(absent, name)
		}
	}
	return absent
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// excludeAdded has git ignore what a release added to a folder of the user's, and nothing else there.
func excludeAdded(ctx context.Context, dir string, absentBefore []string) {
	repo := git.Repo{Dir: dir}
	if ignoresAll(dir) || !repo.Present() {
		return
	}
	for _, name := range absentBefore {
		if !exists(filepath.Join(dir, name)) {
			continue
		}
		if err := repo.Exclude(ctx, name); err != nil {
			progress.Notef(ctx, "git could not be told to ignore the output in %s: %v", dir, err)
			return
		}
	}
}
