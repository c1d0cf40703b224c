package advisory

import (
	"encoding/json"
	"strings"
	"time"
)

// header is the part of a record that tells whether the rest is worth decoding.
type header struct {
	ID        string    `json:"id"`
	Modified  timestamp `json:"modified"`
	Published timestamp `json:"published"`
	Withdrawn timestamp `json:"withdrawn"`
	Affected  []struct {
		Package packageName `json:"package"`
	} `json:"affected"`
}

// record is one advisory in the OSV format: https://ossf.github.io/osv-schema.
type record struct {
	ID               string          `json:"id"`
	Aliases          []string        `json:"aliases"`
	Upstream         []string        `json:"upstream"`
	Related          []string        `json:"related"`
	Summary          string          `json:"summary"`
	Details          string          `json:"details"`
	Severity         []score         `json:"severity"`
	Affected         []affected      `json:"affected"`
	DatabaseSpecific json.RawMessage `json:"database_specific"`
}

type affected struct {
	Package           packageName     `json:"package"`
	Severity          []score         `json:"severity"`
	Ranges            []versionRange  `json:"ranges"`
	Versions          []string        `json:"versions"`
	EcosystemSpecific json.RawMessage `json:"ecosystem_specific"`
}

type packageName struct {
	Ecosystem string `json:"ecosystem"`
	Name      string `json:"name"`
}

// family returns the ecosystem without its release.
func (p packageName) family() string {
	name, _, _ := strings.Cut(p.Ecosystem, ":")
	return name
}

type versionRange struct {
	Type   string  `json:"type"`
	Events []event `json:"events"`
}

type event struct {
	Introduced   string `json:"introduced"`
	Fixed        string `json:"fixed"`
	LastAffected string `json:"last_affected"`
	Limit        string `json:"limit"`
}

type score struct {
	Type  string `json:"type"`
	Score string `json:"score"`
}

// timestamp is a time in UTC, which some databases write without the Z.
type timestamp struct{ time.Time }

func (t *timestamp) UnmarshalJSON(data []byte) (err error) {
	var text string
	if err := json.Unmarshal(data, &text); err != nil || text == "" {
		return err
	}
	if t.Time, err = time.Parse("2006-01-02T15:04:05", text); err != nil {
		t.Time, err = time.Parse(time.RFC3339, text)
	}
	return err
}
