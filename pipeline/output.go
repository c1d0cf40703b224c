package pipeline

import (
	"context"
	"io"
	"path"
	"path/filepath"
	"slices"

	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmfile"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/releases/yum"
	"github.com/caasrel/caasrel/spec/workspace"
)

// writeOutput fills the output folder, but for the images and the record, which it returns.
func (s *Session) writeOutput(ctx context.Context, b Build, made *Made, keys Keys) (*releases.Record, error) {
	if err := releases.PrepareDir(b.Out); err != nil {
		return nil, err
	}
	record := s.describe(b, made, keys)
	type job struct {
		rpm  RPM
		into *releases.RPM
	}
	var jobs []job
	for i := range record.Components {
		c := &record.Components[i]
		own := slices.DeleteFunc(slices.Clone(made.RPMs), func(r RPM) bool { return r.Component != c.Name })
		c.RPMs = make([]releases.RPM, len(own))
		for j, rpm := range own {
			jobs = append(jobs, job{rpm, &c.RPMs[j]})
		}
	}
	err := each(ctx, jobs, func(ctx context.Context, j job) (err error) {
		*j.into, err = s.writeRPM(ctx, b.Out, j.rpm, keys)
		return err
	})
	if err == nil && b.Repo {
		err = yum.Index(ctx, filepath.Join(b.Out, releases.RPMDir), s.Cache.Hash, keys.RPM)
	}
	if err != nil {
		return nil, err
	}
	if keys.Cosign != nil {
		if err := safefile.Write(filepath.Join(b.Out, releases.PublicKeyName), keys.Cosign.PEM, 0o644); err != nil {
			return nil, err
		}
	}
	return record, writeRendered(b.Out, made)
}

func (s *Session) writeRPM(ctx context.Context, out string, rpm RPM, keys Keys) (releases.RPM, error) {
	entry := releases.RPM{Name: rpm.Name, Arch: rpm.Arch, File: path.Join(releases.RPMDir, rpm.FileName())}
	var signer rpmfile.Signer
	if keys.RPM != nil {
		signer, entry.SignedBy = keys.RPM, keys.RPM.Fingerprint()
	}
	var err error
	entry.Blob, err = s.Cache.Output(ctx, filepath.Join(out, entry.File), store.KeyOf("rpm file", rpm.Packed, entry.SignedBy), func(w io.Writer) error {
		return rpm.Write(s.Cache, w, signer)
	})
	if err == nil {
		entry.SBOM, err = s.writeSBOM(ctx, out, rpm, entry)
	}
	return entry, err
}

func writeRendered(out string, made *Made) (err error) {
	files := map[string][]byte{}
	for _, r := range made.Rendered {
		if files[path.Join(releases.RenderedDir, RenderedName(r.Template))], err = r.File.Bytes(); err != nil {
			return err
		}
	}
	return releases.WriteRendered(out, files, workspace.Names(made.Wants.Components))
}
