package workspace

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/yamlfile"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/rpm/rpmver"
)

const bumpLogSuffix = ".bumps.yaml"

// BumpLog is the file NAME.bumps.yaml beside NAME.spec. It keeps what bumps were told and the
// spec cannot hold. It is no input of any artifact, so it can be mended with no bump.
type BumpLog struct {
	Version int `yaml:"version"`
	// Bumps start with the newest.
	Bumps []Bump `yaml:"bumps"`
}

// Bump is an entry of a BumpLog. Its versions are [EPOCH:]VERSION-RELEASE with no dist
// suffix, or with rpmver.DistMark where that does not come last.
type Bump struct {
	Pos  spec.Pos
	To   string `yaml:"to,required"`
	From string `yaml:"from"`
	Date string `yaml:"date,required"`
	// Author is set if the entry stands in for one of the spec's changelog.
	Author  string   `yaml:"author"`
	Message string   `yaml:"message"`
	Fixes   []string `yaml:"fixes"`
	// Packages has the new version of each subpackage whose version is not To.
	Packages map[string]string `yaml:"packages"`
}

// BumpLogPath returns where a spec's BumpLog is, or would be.
func BumpLogPath(specPath string) string {
	return strings.TrimSuffix(specPath, filepath.Ext(specPath)) + bumpLogSuffix
}

func isBumpLog(path string) bool {
	return strings.HasSuffix(path, bumpLogSuffix) && slices.ContainsFunc(specsIn(filepath.Dir(path)), func(s string) bool { return BumpLogPath(s) == path })
}

// checkBumpLogNames refuses a log that has lost its spec, since the release would lose its fixes.
func (w *Workspace) checkBumpLogNames(dir string) error {
	for _, folder := range specFolders(dir) {
		entries, _ := os.ReadDir(folder)
		for _, e := range entries {
			path := filepath.Join(folder, e.Name())
			name, ok := strings.CutSuffix(e.Name(), bumpLogSuffix)
			if !ok || isBumpLog(path) || w.ignoresSpec(path) {
				continue
			}
			var log BumpLog
			if _, err := yamlfile.LoadVersioned(path, &log); err == nil && len(log.Bumps) > 0 {
				return problem.In(path, "has the bumps of %s.spec, which is not beside it", name).
					Hint("rename or move it as its spec was; if that is gone, delete it")
			}
		}
	}
	return nil
}

func readBumps(specPath string) ([]Bump, error) {
	path := BumpLogPath(specPath)
	if _, err := os.Lstat(path); err != nil {
		return nil, refuseMisnamed(path)
	}
	var log BumpLog
	if _, err := yamlfile.LoadVersioned(path, &log); err != nil {
		return nil, err
	}
	for i := range log.Bumps {
		if err := log.Bumps[i].normalize(); err != nil {
			return nil, problem.Locate(err, log.Bumps[i].Pos)
		}
	}
	return log.Bumps, nil
}

var evrForm = regexp.MustCompile(`^(\d+:)?[^\s:-]+-[^\s:-]+$`)

func (b *Bump) normalize() (err error) {
	versions := slices.AppendSeq([]string{b.To}, maps.Values(b.Packages))
	if b.From != "" {
		versions = append(versions, b.From)
	}
	for _, version := range versions {
		if !evrForm.MatchString(version) {
			return problem.New("%q is no version of a package", version).Hint("write [EPOCH:]VERSION-RELEASE with no dist suffix, as in 1.4.0-3")
		}
	}
	if _, err := time.Parse(time.DateOnly, b.Date); err != nil {
		return problem.New("%q is no date", b.Date).Hint("write it as in 2027-01-31")
	}
	b.Fixes, err = AdvisoryIDs(b.Fixes)
	return err
}

var (
	// advisoryForm is the name of a database, and then at least a number.
	advisoryForm = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]*-([A-Za-z0-9]+[-:._])*[A-Za-z]*\d[A-Za-z0-9]*([-:._][A-Za-z0-9]+)*$`)
	// knownForms are those of the databases whose ids can be checked further.
	knownForms = map[string]*regexp.Regexp{
		"CVE":  regexp.MustCompile(`^CVE-\d{4}-\d{4,}$`),
		"GO":   regexp.MustCompile(`^GO-\d{4}-\d{4,}$`),
		"GHSA": regexp.MustCompile(`^GHSA(-[a-z0-9]{4}){3}$`),
	}
)

// AdvisoryIDs checks ids, and returns each once, in the letter case of its database.
func AdvisoryIDs(given []string) (ids []string, err error) {
	const maxLength = 100
	for _, text := range given {
		id := strings.TrimSpace(text)
		database, rest, _ := strings.Cut(id, "-")
		form, isKnown := knownForms[strings.ToUpper(database)]
		if isKnown {
			id = strings.ToUpper(database) + "-" + strings.ToLower(rest)
		} else {
			form = advisoryForm
		}
		if len(id) > maxLength || !form.MatchString(id) {
			return nil, problem.New("%.60q is no advisory's id", text).
				Hint("write it as in CVE-2027-1234, GO-2027-1234, GHSA-9763-4f94-gfch or DSA-5900-1")
		}
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

// PackageVersions returns the version of each of a component's packages, as a Bump has it.
// c is as read with the edited files.
func (w *Workspace) PackageVersions(c *Component, edited map[string][]byte) map[string]string {
	const suffix = ".caasreldist"
	trial := *w
	trial.Options.Spec.Defines = append(slices.Clip(w.Options.Spec.Defines), "dist "+suffix)
	marked, err := trial.Reread(c, edited)
	if err != nil {
		marked = c // The spec takes only the distributions that it knows.
	}
	versions := map[string]string{}
	for i, pkg := range c.Spec.Packages {
		evr := pkg.EVR()
		if dist := c.Spec.Macro("dist"); dist != "" && dist != evr.Release {
			if at := strings.LastIndex(evr.Release, dist); at >= 0 {
				evr.Release = evr.Release[:at] + evr.Release[at+len(dist):]
			}
		}
		if i < len(marked.Spec.Packages) {
			head, tail, _ := strings.Cut(marked.Spec.Packages[i].EVR().Release, suffix)
			if tail != "" && head+tail == evr.Release {
				evr.Release = head + rpmver.DistMark + tail
			}
		}
		if i == 0 || pkg.Files != nil {
			versions[pkg.Name] = evr.String()
		}
	}
	return versions
}
