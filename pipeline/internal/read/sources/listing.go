package sources

import (
	"cmp"
	"encoding/json"
	"html"
	"maps"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/caasrel/caasrel/internal/textfile"
)

// offer is a version that a document lists, and the product's name before it, if any.
type offer struct {
	product, version string
	// withheld marks a draft, or a prerelease whose version does not show it.
	withheld bool
}

var offerPatterns = sync.OnceValue(func() (p struct{ packing, name, prerelease *regexp.Regexp }) {
	p.packing = regexp.MustCompile(`(?i)([-_.](linux|src|source|orig|bin|amd64|x86_64|arm64|aarch64))*\.(tar(\.[a-z]\w*)?|t[gx]z|tbz2?|zip|gz|xz)$`)
	p.name = regexp.MustCompile(`^(?:([A-Za-z][\w+-]*?)[-_/]?)??[vV]?(\d+\.\d+(?:\.\d+)?)([^\d].*)?$`)
	p.prerelease = regexp.MustCompile(`(?i)^(?:-|[._~]?(alpha|beta|rc|pre|dev|[ab]\d))([0-9a-z]*(?:[.-][0-9a-z]+)*)$`)
	return p
})

// parseOffer reads a whole tag or file name, such as v1.2.3 or app-1.4.0rc1.tar.gz.
func parseOffer(name string) (offer, bool) {
	patterns := offerPatterns()
	m := patterns.name.FindStringSubmatch(patterns.packing.ReplaceAllString(name, ""))
	if m == nil {
		return offer{}, false
	}
	o := offer{product: strings.ToLower(m[1]), version: m[2]}
	if suffix, _, _ := strings.Cut(m[3], "+"); suffix != "" {
		pre := patterns.prerelease.FindStringSubmatch(suffix)
		if pre == nil {
			return offer{}, false
		}
		o.version += "-" + pre[1] + pre[2]
	}
	return o, true
}

func parseOffers(names ...string) (offers []offer) {
	for _, name := range names {
		if o, ok := parseOffer(name); ok {
			offers = append(offers, o)
		}
	}
	return offers
}

// offersIn reads a document for what it is: JSON, a page of links, or a list.
func offersIn(text, address string) []offer {
	text = strings.TrimSpace(strings.TrimPrefix(text, textfile.BOM))
	var value json.RawMessage
	switch {
	case strings.IndexAny(text, "[{") == 0 && json.NewDecoder(strings.NewReader(text)).Decode(&value) == nil:
		return offersInJSON(value, 0)
	case strings.HasPrefix(text, "<"):
		return offersInLinks(text, address)
	}
	return offersInLines(text)
}

// maxWrappers bounds how deep a list of releases is looked for.
const maxWrappers = 4

func offersInJSON(value json.RawMessage, depth int) (offers []offer) {
	var name string
	var list []json.RawMessage
	var fields map[string]json.RawMessage
	if json.Unmarshal(value, &name) == nil || depth > maxWrappers {
		return parseOffers(name)
	}
	if json.Unmarshal(value, &list) != nil && json.Unmarshal(value, &fields) == nil {
		offers = offerOfRelease(fields)
		if offers != nil {
			return offers
		}
		offers = parseOffers(slices.Sorted(maps.Keys(fields))...) // Some indexes are keyed by version.
		list = []json.RawMessage{fields["releases"], fields["versions"], fields["tags"], fields["results"]}
	}
	for _, item := range list {
		offers = append(offers, offersInJSON(item, depth+1)...)
	}
	return offers
}

// offerOfRelease reads an object that describes one release. Its notes and assets are no versions.
func offerOfRelease(fields map[string]json.RawMessage) []offer {
	is := func(key, value string) bool { return string(fields[key]) == value }
	for _, key := range []string{"tag_name", "version", "name"} {
		var name string
		if json.Unmarshal(fields[key], &name) != nil {
			continue
		}
		o, ok := parseOffer(name)
		if !ok {
			return nil // A title does not make a release of a tag such as nightly.
		}
		early := is("prerelease", "true") || is("stable", "false")
		o.withheld = is("draft", "true") || is("upcoming_release", "true") || early && !strings.Contains(o.version, "-")
		return []offer{o}
	}
	return nil
}

// offersInLinks reads the last name in each link that stays on the page's host.
func offersInLinks(text, address string) (offers []offer) {
	page, err := url.Parse(address)
	if err != nil {
		return nil
	}
	for _, m := range regexp.MustCompile(`(?i)\shref\s*=\s*["']?([^"'\s>]+)`).FindAllStringSubmatch(text, -1) {
		if link, err := url.Parse(html.UnescapeString(m[1])); err == nil && cmp.Or(link.Host, page.Host) == page.Host {
			offers = append(offers, parseOffers(path.Base(link.Path))...)
		}
	}
	return offers
}

// offersInLines takes lines that hold only versions. Among other words, as in a
// list of checksums, a version counts only as part of a file's or a tag's name.
func offersInLines(text string) (offers []offer) {
	label := regexp.MustCompile(`(?i)^\s*(-\s|(version|latest|stable)\s*[:=])`)
	for line := range strings.Lines(text) {
		words := strings.FieldsFunc(label.ReplaceAllString(line, ""), func(r rune) bool { return strings.ContainsRune(" \t\r\n,*\"'", r) })
		if all := parseOffers(words...); len(all) == len(words) {
			offers = append(offers, all...)
			continue
		}
		for _, word := range words {
			if tag, ok := strings.CutPrefix(word, "refs/tags/"); ok {
				offers = append(offers, parseOffers(tag)...)
			} else if offerPatterns().packing.MatchString(word) {
				offers = append(offers, parseOffers(path.Base(word))...)
			}
		}
	}
	return offers
}

// offersOf keeps the offers with no product's name or one of the given ones. If
// there are none, the product is whichever has the current version.
func offersOf(offers []offer, products []string, current string) []offer {
	products = append([]string{"", "release", "version"}, products...)
	otherProduct := func(o offer) bool { return !slices.Contains(products, o.product) }
	if own := slices.DeleteFunc(slices.Clone(offers), otherProduct); len(own) > 0 {
		return own
	}
	for _, o := range offers {
		if o.version == current {
			products = append(products, o.product)
		}
	}
	return slices.DeleteFunc(offers, otherProduct)
}
