//go:build e2e

package e2e

import (
	"regexp"
	"slices"

	"github.com/caasrel/caasrel/releases"
)

// verdict is what the model expects of a step. Of several, the greatest counts.
type verdict int

const (
	mustSucceed verdict = iota
	mayBeRefused
	mustBeRefused
)

var historyComponents = []string{"app", "deploy", "stamp"}

// sourceTree has the files of a workspace's components that steps change, by path.
type sourceTree map[string]string

func contentPath(component string) string { return "components/" + component + "/content.txt" }
func specPath(component string) string    { return "components/" + component + "/" + component + ".spec" }

var releaseLine = regexp.MustCompile(`Release: *([\d.]+)`)

func (s sourceTree) version(component string) string {
	return component + "-1.0.0-" + releaseLine.FindStringSubmatch(s[specPath(component)])[1]
}

func (s sourceTree) inputs(component string) string {
	inputs := s[specPath(component)] + s[contentPath(component)]
	if component == "deploy" {
		inputs += s.version("app") + s[contentPath("app")]
	}
	return inputs
}

// publication is one time that a destination was given a version.
type publication struct {
	inputs, digest string
	// key signed the record, and rpmKey the RPM.
	key, rpmKey string
}

// destinationModel is what the model knows of a registry or of the folder.
type destinationModel struct {
	published map[string][]publication
	// doubtful has the versions that a killed job may or may not have left.
	doubtful map[string]bool
	// names has the digest of each name that the destination must keep.
	names map[string]string
	// pruned and withdrawn have the names of releases.
	pruned, withdrawn map[string]bool
	// lost has the versions that a prune may have deleted.
	lost map[string]bool
}

func newDestinationModel() *destinationModel {
	return &destinationModel{
		published: map[string][]publication{}, doubtful: map[string]bool{}, names: map[string]string{},
		pruned: map[string]bool{}, withdrawn: map[string]bool{}, lost: map[string]bool{},
	}
}

// made is a record, with what it was made from and the key that signed it.
type made struct {
	record *releases.Record
	tree   sourceTree
	key    string
}

// namesOf lists what a record names. Images count only in the destination that holds them.
func namesOf(r *releases.Record, withImages bool) map[string]string {
	names := map[string]string{}
	for _, rpm := range r.RPMs() {
		names[rpm.File] = rpm.Digest
	}
	for _, image := range r.Images() {
		if withImages {
			names[image.Name+":"+image.Tag] = image.Digest
		}
	}
	if r.Name != "" {
		names["release "+r.Name] = digests(r)
	}
	return names
}

// expectCopy judges a step that brings finished artifacts to the destination.
func (p *destinationModel) expectCopy(names map[string]string, tree sourceTree) verdict {
	for name, digest := range names {
		if known, taken := p.names[name]; taken && known != digest {
			return mustBeRefused
		}
	}
	if slices.ContainsFunc(historyComponents, func(c string) bool { return p.doubtful[tree.version(c)] }) {
		return mayBeRefused
	}
	return mustSucceed
}

func (p *destinationModel) doubt(tree sourceTree) {
	for _, c := range historyComponents {
		p.doubtful[tree.version(c)] = true
	}
}

// signers are the folders of the keys that a build signs with and trusts.
type signers struct {
	key, rpmKey string
	trust       []string
}

func (s signers) trusts(key string) bool { return key == s.key || slices.Contains(s.trust, key) }

// expectBuild judges the build of one component into some destinations.
func expectBuild(component string, tree sourceTree, s signers, destinations []*destinationModel) verdict {
	version := tree.version(component)
	least := mustSucceed
	var all []publication
	// A registry keeps the first record of a version, so only that one is sure to vouch.
	vouched := false
	for _, p := range destinations {
		if p.doubtful[version] {
			least = mayBeRefused
		}
		if earlier := p.published[version]; len(earlier) > 0 {
			// What a prune took comes back only if it can be made again with the same bytes.
			if p.lost[version] && (component == "stamp" || earlier[0].rpmKey != s.rpmKey) {
				least = mayBeRefused
			}
			all = append(all, earlier...)
			vouched = vouched || s.trusts(earlier[0].key)
		}
	}
	switch {
	case len(all) == 0:
		return least
	case slices.ContainsFunc(all, func(p publication) bool { return p.inputs != tree.inputs(component) || p.digest != all[0].digest }):
		return mustBeRefused
	case vouched, component != "stamp" && all[0].rpmKey == s.rpmKey:
		return least
	case least == mayBeRefused, slices.ContainsFunc(all, func(p publication) bool { return s.trusts(p.key) }):
		return mayBeRefused
	}
	return mustBeRefused
}

// add records a step that succeeded. rpmKeys has the folder of each RPM key, by its ID.
func (p *destinationModel) add(m made, rpmKeys map[string]string) {
	for _, c := range m.record.Components {
		version := m.tree.version(c.Name)
		delete(p.lost, version)
		rpm := c.RPMs[0]
		p.published[version] = append(p.published[version], publication{m.tree.inputs(c.Name), rpm.Digest, m.key, rpmKeys[rpm.SignedBy]})
	}
}
