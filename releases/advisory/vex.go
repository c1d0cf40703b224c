package advisory

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/store"
)

const vexTool = "caasrel"

// VEX is an OpenVEX document: https://github.com/openvex/spec.
type VEX struct {
	Context    string          `json:"@context"`
	Tooling    string          `json:"tooling"`
	ID         string          `json:"@id"`
	Author     string          `json:"author"`
	Timestamp  time.Time       `json:"timestamp"`
	Version    int             `json:"version"`
	Statements []*vexStatement `json:"statements"`
}

type vexStatement struct {
	Vulnerability struct {
		Name    string   `json:"name"`
		Aliases []string `json:"aliases,omitempty"`
	} `json:"vulnerability"`
	Products        []*vexProduct `json:"products"`
	Status          string        `json:"status"`
	ImpactStatement string        `json:"impact_statement"`
	StatusNotes     string        `json:"status_notes"`
}

type vexProduct struct {
	ID            string         `json:"@id"`
	Subcomponents []vexComponent `json:"subcomponents"`
}

type vexComponent struct {
	ID string `json:"@id"`
}

// NewVEX returns a document with no statement.
func NewVEX(author string, now time.Time) *VEX {
	return &VEX{
		Context: "https://openvex.dev/ns/v0.2.0", Tooling: vexTool, Author: author,
		Timestamp: now.UTC().Truncate(time.Second), Version: 1, Statements: []*vexStatement{},
	}
}

// Add states that a package does not make a product affected. Both are package URLs.
func (v *VEX) Add(a *Advisory, w Waiver, product, pkg string) {
	i := slices.IndexFunc(v.Statements, func(s *vexStatement) bool { return s.Vulnerability.Name == w.ID })
	if i < 0 {
		i = len(v.Statements)
		v.Statements = append(v.Statements, &vexStatement{Status: "not_affected", ImpactStatement: w.Reason, StatusNotes: "Waived until " + w.Until + "."})
	}
	s := v.Statements[i]
	s.Vulnerability.Name = w.ID
	// Other scanners know the vulnerability by other names. An update that fixes several is no name for one.
	names := []string{cveOf(w.ID)}
	if slices.Contains(a.IDs(), w.ID) || strings.HasSuffix(a.ID, "-"+w.ID) {
		names = append(names, a.IDs()...)
	}
	s.Vulnerability.Aliases = without(append(s.Vulnerability.Aliases, names...), []string{w.ID})
	j := slices.IndexFunc(s.Products, func(p *vexProduct) bool { return p.ID == product })
	if j < 0 {
		j = len(s.Products)
		s.Products = append(s.Products, &vexProduct{ID: product})
	}
	if p := s.Products[j]; !slices.Contains(p.Subcomponents, vexComponent{pkg}) {
		p.Subcomponents = append(p.Subcomponents, vexComponent{pkg})
	}
}

// Encode names the document by its content, and returns it.
func (v *VEX) Encode() ([]byte, error) {
	v.ID = "https://openvex.dev/docs/public/vex-" + string(store.KeyOf("vex", v.Author, v.Timestamp, v.Statements))
	data, err := json.MarshalIndent(v, "", "  ")
	return append(data, '\n'), err
}

// IsOwnVEX reports whether Encode wrote a file.
func IsOwnVEX(path string) bool {
	return bytes.Contains(safefile.Head(path), []byte(`"tooling": "`+vexTool+`"`))
}
