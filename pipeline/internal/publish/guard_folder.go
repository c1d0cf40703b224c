package publish

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline/internal/pack"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmbuild"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/spec/workspace"
)

// guardFolder does for the output folder what the markers do for a registry. An
// RPM that a named record or the folder's repository vouches for keeps its
// content and its signature.
func (t *Target) guardFolder(ctx context.Context, artifacts *pack.Artifacts, k keys) error {
	if t.DryRun || !t.Wanted.RPMs {
		return nil
	}
	entries, _ := os.ReadDir(t.workspace().Path(workspace.RecordsDir))
	var records []string
	for _, e := range entries {
		if filepath.Ext(e.Name()) == ".json" {
			records = append(records, t.workspace().Path(path.Join(workspace.RecordsDir, e.Name())))
		}
	}
	if _, err := os.Stat(filepath.Join(t.Dir(), releases.RPMDir, "repodata")); err == nil {
		records = append(records, filepath.Join(t.Dir(), releases.RecordName))
	}
	for _, file := range records {
		held, err := releases.Open(ctx, file, releases.Options{})
		for i := 0; err == nil && i < len(held.Components); i++ {
			if refusal := replacing(t.Dir(), artifacts, k, held.Components[i], file); refusal != nil {
				return refusal
			}
		}
	}
	return nil
}

func replacing(out string, artifacts *pack.Artifacts, k keys, held releases.Component, record string) error {
	for _, rpm := range held.RPMs {
		file := filepath.Join(out, rpm.File)
		if _, err := os.Stat(file); err != nil || !slices.ContainsFunc(artifacts.RPMs(held.Name), func(r rpmbuild.Built) bool { return r.FileName() == path.Base(rpm.File) }) {
			continue
		}
		for _, f := range artifacts.Builds {
			if inputs, ok := held.Inputs[f.Arch().Go]; f.Name == held.Name && ok && inputs != f.Digest {
				return f.Release.Pos.Errorf("%s %s is already in %s with other content", f.Name, f.Version(), record).Hint("run `caasrel bump %s`", f.Name)
			}
		}
		if rpm.SignedBy != "" && k.rpm == nil {
			return problem.In(file, "is signed, as %s says, and this build would leave it unsigned", record).Hint("pass --rpm-key, or --dry-run, or another --out")
		}
	}
	return nil
}
