package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/pipeline/internal/check/rules"
	"github.com/caasrel/caasrel/pipeline/internal/check/start"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/releases/rpmchunk"
	"github.com/caasrel/caasrel/spec/rpm/rpmset"
	"github.com/caasrel/caasrel/spec/workspace"
)

// header is what an RPM says of itself, with the name of its file.
type header struct {
	*rpmset.Package
	file string
}

func readHeader(ctx context.Context, file string, rpm rpmchunk.RPM) (header, error) {
	read, err := rpm.Header(ctx)
	if err != nil {
		return header{}, err
	}
	p, err := rpmset.FromHeader(read.RpmHeader)
	return header{p, file}, err
}

var setFixes = map[rpmset.Kind]string{
	rpmset.Unmet:     "bump the two together, as `follows` in component.yaml does, or loosen the requirement",
	rpmset.Conflict:  "release a version that the conflict allows, or correct Conflicts or Requires",
	rpmset.Obsoleted: "take the old package out of the release, or limit Obsoletes to earlier versions",
	rpmset.Clash:     "leave the path to one package, or declare Conflicts if a host gets only one of the two",
}

// judgeSet judges the RPMs of one distribution and architecture. Debuginfo is in a repository of its own.
func judgeSet(headers []header) (defects []rules.Defect) {
	var packages []*rpmset.Package
	files := map[*rpmset.Package]string{}
	for _, h := range headers {
		if !strings.HasSuffix(h.Name, "-debuginfo") && !strings.HasSuffix(h.Name, "-debugsource") {
			packages = append(packages, h.Package)
			files[h.Package] = h.file
		}
	}
	// In one order, a build and a merge blame the same package.
	slices.SortFunc(packages, func(a, b *rpmset.Package) int { return strings.Compare(files[a], files[b]) })
	for _, fault := range rpmset.Check(packages).Faults {
		d := rules.Defect{Rule: rules.Uninstallable, Artifact: files[fault.Package], Message: fault.Message, Fix: setFixes[fault.Kind]}
		if fault.Kind == rpmset.Clash {
			d.Path = fault.Subject
		}
		defects = append(defects, d)
	}
	return defects
}

// judgeRPMs judges the packages of each distribution and architecture.
func (c *Contents) judgeRPMs() (v verdict) {
	for _, w := range c.workspaces {
		var headers []header
		for _, l := range c.listings {
			if l.header.Package == nil || !slices.Contains(l.workspaces, w) {
				continue
			}
			headers = append(headers, l.header)
			for _, p := range l.native {
				v.addProgram(l.name, p, w.Options.Spec.Arch.Go, "a package")
			}
			for _, f := range l.unread {
				v.unchecked = append(v.unchecked, fmt.Sprintf("%s:%s: %s: %v", l.name, f.Path, rules.ForeignProgram, start.ErrNotFetched))
			}
		}
		v.defects = append(v.defects, judgeSet(headers)...)
	}
	return v
}

// Joined judges the RPMs of parts that were built apart. Of w, only the settings need to have been read.
func Joined(ctx context.Context, w *workspace.Workspace, whole *releases.Draft) (rules.Report, error) {
	waivers, err := waiversOf(w)
	if err != nil {
		return rules.Report{}, err
	}
	rpms := whole.Record.RPMs()
	headers, err := parallel.Map(ctx, rpms, func(ctx context.Context, rpm releases.RPM) (header, error) {
		h, err := readHeader(ctx, rpm.FileName(), whole.Files[rpm.File])
		if err != nil {
			return h, problem.New("%s cannot be read: %w", rpm.File, err)
		}
		return h, nil
	})
	if err != nil {
		return rules.Report{}, err
	}
	subject := rules.Subject{Waivers: waivers}
	type target struct{ dist, arch string }
	seen := map[target]bool{}
	for _, first := range rpms {
		if seen[target{first.Dist, first.Arch}] {
			continue
		}
		seen[target{first.Dist, first.Arch}] = true
		var set []header
		for i, rpm := range rpms {
			if rpm.Dist == first.Dist && (rpm.Arch == first.Arch || rpm.Arch == "noarch") {
				set = append(set, headers[i])
			}
		}
		// Alone, the noarch packages may lack a provider that each architecture has.
		hasNative := slices.ContainsFunc(rpms, func(rpm releases.RPM) bool { return rpm.Dist == first.Dist && rpm.Arch != "noarch" })
		if first.Arch != "noarch" || !hasNative {
			subject.Defects = append(subject.Defects, judgeSet(set)...)
		}
	}
	return rules.Together(subject), nil
}
