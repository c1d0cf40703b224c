package pipeline

import (
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/releases/yum"
	"github.com/caasrel/caasrel/spec/workspace"
)

// guardOutput does for the output folder what the markers do for a registry. An
// RPM that a named record or the folder's repository vouches for keeps its
// content and its signature.
func (s *Session) guardOutput(b Build, made *Made, keys Keys) error {
	if b.DryRun || len(made.RPMs) == 0 {
		return nil
	}
	entries, _ := os.ReadDir(s.Workspace().Path(workspace.RecordsDir))
	var records []string
	for _, e := range entries {
		if filepath.Ext(e.Name()) == ".json" {
			records = append(records, s.Workspace().Path(path.Join(workspace.RecordsDir, e.Name())))
		}
	}
	if _, err := os.Stat(filepath.Join(b.Out, releases.RPMDir, yum.MetadataDir)); err == nil {
		records = append(records, filepath.Join(b.Out, releases.RecordName))
	}
	for _, file := range records {
		held, err := releases.Open(file)
		for i := 0; err == nil && i < len(held.Components); i++ {
			if refusal := replacing(b.Out, made, keys, held.Components[i], file); refusal != nil {
				return refusal
			}
		}
	}
	return nil
}

func replacing(out string, made *Made, keys Keys, held releases.Component, record string) error {
	for _, rpm := range held.RPMs {
		file := filepath.Join(out, rpm.File)
		if _, err := os.Stat(file); err != nil || !slices.ContainsFunc(made.RPMs, func(r RPM) bool { return r.FileName() == path.Base(rpm.File) }) {
			continue
		}
		for _, f := range made.prints {
			if inputs, ok := held.Inputs[f.arch().Go]; f.Name == held.Name && ok && inputs != f.digest {
				return f.Release.Pos.Errorf("%s %s is already in %s with other content", f.Name, f.Version(), record).Hint("run `caasrel bump %s`", f.Name)
			}
		}
		if rpm.SignedBy != "" && keys.RPM == nil {
			return problem.In(file, "is signed, as %s says, and this build would leave it unsigned", record).Hint("pass --rpm-key, or --dry-run, or another --out")
		}
	}
	return nil
}
