package releases

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/store"
)

// textJoiner gathers rendered files and roles' defaults. They may differ by
// distribution and architecture, so those of the first part are used.
type textJoiner struct {
	*Draft
	agreement
	// replaced has the digests of the parts' images that the release does not give them.
	replaced []string
}

func (d *Draft) joinTexts(ctx context.Context, parts []*Release) error {
	j := &textJoiner{Draft: d, agreement: agreement{facts: map[string]statedFact{}}}
	for _, part := range parts {
		for _, image := range part.Images() {
			if _, joined, _ := d.Record.Image(image.Name); joined.Digest != image.Digest {
				j.replaced = append(j.replaced, store.Hex(image.Digest))
			}
		}
	}
	for _, part := range parts {
		j.by = part.Path
		if err := j.addRendered(part); err != nil {
			return err
		}
		for _, c := range part.Components {
			if err := j.addListed(ctx, part, c); err != nil {
				return err
			}
		}
		if len(j.errs) > 0 {
			return j.errs[0]
		}
	}
	return nil
}

// accepts reports whether a part's text holds for the release, and compares it with those of parts for the same distribution and architecture.
func (j *textJoiner) accepts(part *Release, name, text string) bool {
	if slices.ContainsFunc(j.replaced, func(digest string) bool { return strings.Contains(text, digest) }) {
		return false
	}
	agree(&j.agreement, "the digest of "+name+" for "+part.firstBuild().variant(), store.Digest([]byte(text)))
	return true
}

func (j *textJoiner) addRendered(part *Release) error {
	root := os.DirFS(part.Dir)
	return fs.WalkDir(root, RenderedDir, func(name string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := fs.ReadFile(root, name)
		if _, known := j.Rendered[name]; err == nil && j.accepts(part, name, string(data)) && !known {
			j.Rendered[name] = data
		}
		return err
	})
}

// addListed adds what a part's record says of a component's texts.
func (j *textJoiner) addListed(ctx context.Context, part *Release, c Component) error {
	whole := &j.Record.Components[slices.IndexFunc(j.Record.Components, func(other Component) bool { return other.Name == c.Name })]
	if whole.Defaults == nil {
		whole.Defaults = map[string]string{}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Defaults)) {
		if _, known := whole.Defaults[name]; j.accepts(part, name, c.Defaults[name]) && !known {
			whole.Defaults[name] = c.Defaults[name]
		}
	}
	for _, file := range c.Rendered {
		if err := part.checkFile(ctx, file); err != nil {
			return problem.In(part.Path, "%s: %w", file.File, err).Hint("copy the part's whole output folder from where it was built")
		}
		data, kept := j.Rendered[file.File]
		if !kept {
			progress.Notef(ctx, "%s of %s is left out: it names a digest that the merge replaces", file.File, part.Dir)
		} else if store.Digest(data) == file.Digest && !slices.Contains(whole.Rendered, file) {
			whole.Rendered = append(whole.Rendered, file)
		}
	}
	slices.SortFunc(whole.Rendered, func(a, b File) int { return strings.Compare(a.File, b.File) })
	return nil
}
