package rules

import (
	"regexp"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/caasrel/caasrel/internal/jinja"
	"github.com/caasrel/caasrel/internal/yamlfile"
)

func unpinnedImages(p *pass) {
	for _, m := range p.manifests() {
		p.judgeImages(m)
	}
}

func (p *pass) judgeImages(m manifest) {
	for _, o := range m.objects {
		walk(o, func(key, value *yaml.Node) {
			if key.Value != "containers" && key.Value != "initContainers" && key.Value != "ephemeralContainers" {
				return
			}
			for _, container := range yamlfile.Items(value) {
				ref := yamlfile.Text(container, "image")
				if ref == "" {
					continue
				}
				at := position(m.Manifest, yamlfile.Get(container, "image").Line, ref, "image:")
				switch fault, doubt := imageFault(ref, p.Images); {
				case fault != "":
					p.add(at, m.Hosts, Finding{
						Message:     "the image " + ref + " " + fault,
						Consequence: "hosts may run something that this release did not ship, or find nothing to pull",
						Fix:         "ship the image in a component, and refer to it as [[ images.NAME.ref ]]",
					})
				case doubt != "":
					p.skip(at, "%s", doubt)
				}
			}
		})
	}
}

// helmValue matches what Helm fills in when it installs a chart.
var helmValue = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\{\{[^}]*(\.(Values|Chart|Release)\b|\b(include|template) ")[^}]*\}\}`)
})

// imageFault says what is wrong with ref, or else what could not be judged.
func imageFault(ref string, images map[string]string) (fault, doubt string) {
	ref = helmValue().ReplaceAllString(ref, jinja.Unknown)
	tagged, digest, pinned := strings.Cut(ref, "@")
	slash := strings.LastIndex(tagged, "/") + 1
	base, _, _ := strings.Cut(tagged[slash:], ":")
	name, possible := releaseImage(tagged[:slash]+base, images)
	external := images != nil && name == "" && !possible
	// An unknown name or tag may end in a digest.
	bare := !pinned && !unknown(tagged[slash:])
	switch {
	case external && bare:
		return "is not in this release, and has no digest", ""
	case external:
		return "is not in this release", ""
	case bare:
		return "has no digest", ""
	case !pinned || unknown(digest) || possible:
		return "", "the image is known only at deploy time"
	case images == nil:
		return "", "there is no release to look for the image in"
	case images[name] != "" && images[name] != digest:
		return "is not the one in this release, which is " + images[name], ""
	}
	return "", ""
}

// releaseImage returns the longest name that repository ends in. Failing that,
// possible says whether its unknown part could complete one.
func releaseImage(repository string, images map[string]string) (name string, possible bool) {
	for candidate := range images {
		if strings.HasSuffix("/"+repository, "/"+candidate) && len(candidate) > len(name) {
			name = candidate
		}
	}
	if name != "" || !unknown(repository) {
		return name, false
	}
	tail := repository[strings.LastIndex(repository, ">")+1:]
	for candidate := range images {
		possible = possible || strings.HasSuffix(candidate, tail)
	}
	return "", possible || !strings.Contains(tail, "/")
}
