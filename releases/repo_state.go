package releases

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/internal/textfile"
	"github.com/caasrel/caasrel/releases/internal/yum"
)

const repoStateName = ".caasrel-repo.json"

// repoState is what WriteRepo saves in its folder. A file is listed before it
// is written, so that the run after a killed one still prunes it.
type repoState struct {
	URL   string   `json:"url,omitempty"`
	Dists []string `json:"dists"`
	// Files has the digest of each RPM that WriteRepo wrote, by its path from the folder.
	Files map[string]string `json:"files"`
}

func readRepoState(dir string) (*repoState, error) {
	path := filepath.Join(dir, repoStateName)
	state := &repoState{}
	data, err := safefile.Read(path)
	if err == nil {
		err = json.Unmarshal([]byte(textfile.Clean(data)), state)
	}
	for _, name := range slices.Concat(state.Dists, slices.Collect(maps.Keys(state.Files))) {
		if name != "" && !staysInside(name) {
			err = fmt.Errorf("%q is outside the folder", name)
		}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, problem.In(path, "cannot be read: %w", err).Hint("restore it; or remove it, pass --url, and prune old RPMs by hand")
	}
	if state.Files == nil {
		state.Files = map[string]string{}
	}
	return state, nil
}

func (s *repoState) save(dir string) error {
	data, _ := json.MarshalIndent(s, "", "  ") // Strings cannot fail.
	return safefile.WriteSynced(filepath.Join(dir, repoStateName), append(data, '\n'), 0o644)
}

// add lists the staged RPMs, and then gives them their names.
func (s *repoState) add(dir string, staged stagedFiles) error {
	for _, f := range staged {
		s.Files[f.File.File] = f.Digest
	}
	if err := s.save(dir); err != nil {
		return err
	}
	for _, f := range staged {
		at := filepath.Join(dir, f.File.File)
		if err := os.MkdirAll(filepath.Dir(at), 0o755); err != nil {
			return safefile.Explain(at, err)
		}
		if err := f.pending.Commit(at, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// prune removes the RPMs that earlier runs wrote and that are no longer wanted. A file that someone has replaced stays.
func (s *repoState) prune(ctx context.Context, dir string, keep repoContent) ([]string, error) {
	dropped := slices.DeleteFunc(s.Dists, func(dist string) bool { return keep.dists[dist] != nil })
	for _, dist := range dropped {
		if err := yum.Remove(filepath.Join(dir, dist)); err != nil {
			return nil, safefile.Explain(filepath.Join(dir, dist), err)
		}
	}
	pruned := []string{}
	for _, file := range slices.Sorted(maps.Keys(s.Files)) {
		if _, kept := keep.rpms[file]; kept {
			continue
		}
		at := filepath.Join(dir, file)
		if present, err := store.HashOnce(ctx, at); err == nil && present.Digest == s.Files[file] {
			if err := os.Remove(at); err != nil {
				return nil, safefile.Explain(at, err)
			}
			pruned = append(pruned, file)
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		delete(s.Files, file)
	}
	for _, dist := range dropped {
		_ = os.Remove(filepath.Join(dir, dist)) // It goes only if it is empty.
	}
	s.Dists = slices.Sorted(maps.Keys(keep.dists))
	return pruned, s.save(dir)
}
