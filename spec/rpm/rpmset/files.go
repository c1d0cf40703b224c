package rpmset

import "fmt"

// File is a path of a package.
type File struct {
	Path, User, Group string
	// Content is a regular file's digest, or a link's target.
	Content string
	Mode    uint32
	// Colour is 1 for a 32-bit program, 2 for a 64-bit one, and otherwise 0.
	Colour uint32
	Ghost  bool
}

// The bits of File.Mode that give its type.
const (
	typeMask = 0o170000
	typeLink = 0o120000
)

// difference names what keeps two packages from sharing a path, or returns "".
func (f *File) difference(other *File) string {
	switch {
	case f.Ghost || other.Ghost:
		return ""
	case f.Colour != 0 && other.Colour != 0 && f.Colour != other.Colour:
		return "" // rpm keeps the 64-bit one.
	case f.Mode&typeMask != other.Mode&typeMask:
		return "types"
	case f.Content != other.Content:
		return "contents"
	case f.Mode != other.Mode && f.Mode&typeMask != typeLink:
		return fmt.Sprintf("modes, %04o and %04o", f.Mode&^typeMask, other.Mode&^typeMask)
	case f.User != other.User || f.Group != other.Group:
		return fmt.Sprintf("owners, %s:%s and %s:%s", f.User, f.Group, other.User, other.Group)
	}
	return ""
}

func (s *Set) clashes() (faults []Fault) {
	for _, p := range s.packages {
		for i := range p.Files {
			f := &p.Files[i]
			for _, earlier := range s.offers[f.Path] {
				if earlier.by == p {
					break
				}
				if earlier.file == nil {
					continue
				}
				if what := earlier.file.difference(f); what != "" {
					message := fmt.Sprintf("%s and %s both have %s, with different %s", earlier.by, p, f.Path, what)
					faults = append(faults, Fault{Clash, p, []*Package{earlier.by}, f.Path, message})
				}
			}
		}
	}
	return faults
}
