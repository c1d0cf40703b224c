package sbom

import (
	"cmp"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/package-url/packageurl-go"

	"github.com/caasrel/caasrel/internal/problem"
)

// Query is a package as an advisory writes it. Its fields are in lower case.
type Query struct {
	// kind is the type of a package URL, or empty for any.
	kind string
	// version is empty for any.
	name, version string
	// below is set by a Go pattern's "/...".
	below bool
}

var (
	// advisoryID matches the ids of the common databases in any case, and any other PREFIX-YEAR-NUMBER in capitals.
	advisoryID = regexp.MustCompile(`^((?i:(cve|go|rh[sbe]a|al[sbe]a|r[lx]sa|elsa)-\d{4}[-:]\d+|ghsa(-\w{4}){3}|(dsa|dla|ela|usn)-\d+(-\d+)?)` +
		`|(open)?[A-Z][A-Z0-9]+(-[A-Z]+)*-(19|20)\d\d[-:][-\w]+|CGA(-\w{4}){3})$`)
	plainName    = regexp.MustCompile(`^\w[-\w.+~:/^]*$`)
	plainVersion = regexp.MustCompile(`^(v|go)?\d[-\w.+~:^]*$`)
	goRelease    = regexp.MustCompile(`^go1(\.\d|$)`)
	// goSites have a Go package's path in their addresses.
	goSites = []string{"pkg.go.dev", "godoc.org", "golang.org", "github.com", "gitlab.com", "bitbucket.org", "codeberg.org"}
)

const queryHint = "give one package: its name or Go path, NAME@VERSION, or a package URL"

// IsAdvisory reports whether text is an advisory's id, or an address that ends in one.
func IsAdvisory(text string) bool {
	text = strings.TrimSpace(text)
	if address, err := url.Parse(text); err == nil && address.Host != "" {
		text = cmp.Or(address.Query().Get("id"), address.Query().Get("name"), path.Base(address.Path))
	}
	return advisoryID.MatchString(text)
}

// ParseQuery refuses what no SBOM could list, since finding nothing would then look like an all-clear.
func ParseQuery(text string) (q Query, err error) {
	lower := strings.ToLower(strings.TrimSpace(text))
	switch {
	case strings.HasPrefix(lower, "pkg:"):
		q, err = parsePURL(lower)
	case strings.Contains(lower, "://") || strings.HasPrefix(lower, "pkg.go.dev/"):
		q, err = parseAddress(lower)
	default:
		q = parseName(lower)
	}
	switch {
	case err != nil:
		return q, err
	case !plainName.MatchString(q.name):
		return q, problem.Usage("%q is no package", text).Hint(queryHint)
	case q.version != "" && !plainVersion.MatchString(q.version):
		return q, problem.Usage("%q is no version", q.version).Hint("give one version, or none to list them all")
	}
	return q, nil
}

func parseName(text string) (q Query) {
	if goRelease.MatchString(text) {
		return Query{name: stdlib, version: text}
	}
	q.name = text
	if at := strings.IndexAny(text, "@="); at >= 0 {
		// pkg.go.dev writes MODULE@VERSION/PACKAGE.
		version, inside, _ := strings.Cut(text[at+1:], "/")
		q.name = path.Join(text[:at], inside)
		q.version = version
	}
	q.name, q.below = strings.CutSuffix(q.name, "/...")
	q.name = strings.TrimPrefix(strings.TrimRight(q.name, "/"), "vendor/")
	return q
}

func parseAddress(text string) (Query, error) {
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	address, err := url.Parse(text)
	if err != nil || !slices.Contains(goSites, address.Host) {
		return Query{}, problem.Usage("%s is not the address of a Go package", text).Hint(queryHint)
	}
	if address.Host == "pkg.go.dev" || address.Host == "godoc.org" {
		return parseName(strings.TrimPrefix(address.Path, "/")), nil
	}
	return parseName(strings.TrimPrefix(address.Host+strings.TrimSuffix(address.Path, ".git"), "golang.org/pkg/")), nil
}

func parsePURL(text string) (Query, error) {
	purl, err := packageurl.FromString(text)
	if err != nil {
		return Query{}, problem.Usage("%s is no package URL: %w", text, err).Hint("write it as pkg:TYPE/NAMESPACE/NAME@VERSION")
	}
	q := Query{kind: purl.Type, name: purl.Name, version: purl.Version}
	switch purl.Type {
	case Golang:
		q.name = path.Join(purl.Namespace, purl.Name, purl.Subpath)
	case packageurl.TypeGithub:
		q.kind = Golang
		q.name = path.Join("github.com", purl.Namespace, purl.Name, purl.Subpath)
	case packageurl.TypeGeneric:
		q.kind = ""
	case Deb, RPM, APK:
		if epoch := purl.Qualifiers.Map()["epoch"]; epoch != "" && q.version != "" && !strings.Contains(q.version, ":") {
			q.version = epoch + ":" + q.version
		}
	default:
		return q, problem.Usage("the SBOMs list no packages of the type %s", purl.Type).Hint("they have golang, deb, rpm and apk; give the images to a scanner for any other")
	}
	return q, nil
}
