package rig

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"iter"
	"os"
	"path/filepath"
)

// Advisory is a record in the OSV format.
type Advisory struct {
	ID         string      `json:"id"`
	Modified   string      `json:"modified"`
	Withdrawn  string      `json:"withdrawn,omitempty"`
	Upstream   []string    `json:"upstream,omitempty"`
	Details    string      `json:"details,omitempty"`
	Severity   []Severity  `json:"severity,omitempty"`
	References []Reference `json:"references,omitempty"`
	Affected   []Affected  `json:"affected"`
}

// Severity is a CVSS vector.
type Severity struct {
	Type  string `json:"type"`
	Score string `json:"score"`
}

// Reference is a link in an advisory.
type Reference struct {
	Type string `json:"type"`
	URL  string `json:"url"`
}

// Affected is what an advisory says of one package.
type Affected struct {
	Package struct {
		Ecosystem string `json:"ecosystem"`
		Name      string `json:"name"`
	} `json:"package"`
	Ranges   []Range  `json:"ranges,omitempty"`
	Versions []string `json:"versions,omitempty"`
}

// Range is the history of a vulnerability.
type Range struct {
	Type   string  `json:"type"`
	Events []Event `json:"events"`
}

// Event has one of its fields.
type Event struct {
	Introduced   string `json:"introduced,omitempty"`
	Fixed        string `json:"fixed,omitempty"`
	LastAffected string `json:"last_affected,omitempty"`
}

// Affects returns an entry with one range.
func Affects(ecosystem, name string, events ...Event) (a Affected) {
	a.Package.Ecosystem, a.Package.Name = ecosystem, name
	a.Ranges = []Range{{"ECOSYSTEM", events}}
	if ecosystem == "Go" {
		a.Ranges[0].Type = "SEMVER"
	}
	return a
}

// WriteExport writes an ecosystem's advisories to dir, as osv-scanner keeps them in its cache.
func WriteExport(dir, ecosystem string, advisories iter.Seq[Advisory]) (err error) {
	dir = filepath.Join(dir, "osv-scanner", ecosystem)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(dir, "all.zip"))
	if err != nil {
		return err
	}
	archive := zip.NewWriter(file)
	defer func() { err = errors.Join(err, archive.Close(), file.Close()) }()
	for a := range advisories {
		w, err := archive.Create(a.ID + ".json")
		if err != nil {
			return err
		}
		if err := json.NewEncoder(w).Encode(a); err != nil {
			return err
		}
	}
	return nil
}
