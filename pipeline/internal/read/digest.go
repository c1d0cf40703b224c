package read

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Renderer renders a template. An image that digests lacks gets a placeholder.
type Renderer func(w *workspace.Workspace, t *workspace.Template, digests map[string]string) (string, error)

// Hasher makes the digests of inputs. It reads local files, and fetches and builds nothing.
type Hasher struct {
	Release *Release
	Cache   *store.Store
	Render  Renderer
	// Pin returns the digest that the lock has for a source.
	Pin func(source string) string
}

// Inputs is all that one variant's spec is given.
type Inputs struct {
	Variant
	// URLs are its remote sources, each by its SourceName. The lock stands for their content.
	URLs []string
	// Embeds names the images that it carries, or whose digests its templates hold.
	Embeds []string

	hasher    Hasher
	fixed     Fingerprint
	templates []Item
	carried   []string
	siblings  []Item
	// outside are the inputs that only Named covers.
	outside Fingerprint
	// onlyV2 are entries that the first recipe lacks.
	onlyV2 Fingerprint
}

// Inputs reads a variant's inputs.
func (h Hasher) Inputs(ctx context.Context, v Variant) (*Inputs, error) {
	rpm, err := ForRPM(v.Workspace, v.Component)
	if err != nil {
		return nil, err
	}
	g := &Inputs{Variant: v, hasher: h, siblings: rpm.siblings}
	if g.fixed, err = NewFingerprint(ctx, v.Workspace, v.Component); err != nil {
		return nil, err
	}
	items := rpm.All()
	late := lateMacroNames(v.Spec, items)
	g.onlyV2 = lateMacros(v.Spec, late)
	if g.outside, err = h.outside(ctx, v, late); err != nil {
		return nil, err
	}
	if v.Root != nil {
		if err := h.addRoot(ctx, v, g.outside); err != nil {
			return nil, err
		}
	}
	digests, err := h.local(ctx, items)
	if err != nil {
		return nil, err
	}
	for i, item := range items {
		switch {
		case item.Template != nil:
			g.templates = append(g.templates, item)
			g.Embeds = append(g.Embeds, item.Template.Images...)
			continue
		case item.Image != "":
			g.carried = append(g.carried, item.Image)
			g.Embeds = append(g.Embeds, item.Image)
			continue
		case item.URL != "":
			g.URLs = append(g.URLs, SourceName(v.Workspace, item.URL))
		}
		// A link of the folder takes the entry of a source that was read through it.
		if item.Link != "" {
			if name := item.From(v.Workspace); strings.Contains(g.fixed[name], " sha256:") {
				g.onlyV2["behind "+name] = g.fixed[name]
			}
		}
		g.fixed.Add(v.Workspace, item, digests[i])
	}
	slices.Sort(g.Embeds)
	g.Embeds = slices.Compact(g.Embeds)
	return g, nil
}

// local returns the digest of each item that is a regular file of the workspace.
func (h Hasher) local(ctx context.Context, items []Item) ([]string, error) {
	digests := make([]string, len(items))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range items {
		item := &items[i]
		if item.Path == "" || !item.Mode.IsRegular() {
			continue
		}
		group.Go(func() error {
			f, err := h.Cache.Hash(ctx, item.Path)
			digests[i] = f.Digest
			return problem.Locate(err, item.Pos)
		})
	}
	return digests, group.Wait()
}

func (h Hasher) rendered(t *workspace.Template, digests map[string]string) (string, error) {
	text, err := h.Render(h.Release.Workspace(), t, digests)
	return store.Digest([]byte(text)), err
}

func (g *Inputs) fingerprint(digests map[string]string) (Fingerprint, error) {
	f := maps.Clone(g.fixed)
	for _, item := range g.templates {
		digest, err := g.hasher.rendered(item.Template, digests)
		if err != nil {
			return nil, err
		}
		f.Add(g.Workspace, item, digest)
	}
	for _, name := range g.carried {
		f.Add(g.Workspace, Item{Image: name}, digests[name])
	}
	return f, nil
}

// Carried names the images that it is given as archives.
func (g *Inputs) Carried() []string { return g.carried }

// DigestV1 returns the digest by the first recipe. digests must have each of Embeds.
func (g *Inputs) DigestV1(digests map[string]string) (string, error) {
	f, err := g.fingerprint(digests)
	return f.Digest(), err
}

// shapingMacros are those of PackingMacros that the second recipe covers.
var shapingMacros = []string{
	"_docdir", "_licensedir", "_docdir_fmt", "_isa", "_fixperms", "_buildshell", "_default_patch_fuzz",
	"__requires_exclude", "__provides_exclude", "__requires_exclude_from", "__provides_exclude_from",
}

// fingerprintV2 is the fingerprint of the second recipe. It has the tags of images in
// place of their digests, so it is known before anything is built. Like the first, it must never
// change.
func (g *Inputs) fingerprintV2() (Fingerprint, error) {
	f, err := g.fingerprint(nil)
	if err != nil {
		return nil, err
	}
	g.hasher.addTags(f, g.Embeds)
	f.addShapingMacros(g.Spec)
	maps.Copy(f, g.onlyV2)
	f.DropVolatile(g.Workspace, g.Component)
	return f, nil
}

// DigestV2 returns the digest by the second recipe.
func (g *Inputs) DigestV2() (string, error) {
	f, err := g.fingerprintV2()
	return f.Digest(), err
}

func (h Hasher) addTags(f Fingerprint, names []string) {
	for _, name := range names {
		if _, image, err := h.Release.Workspace().FindImage(name); err == nil {
			f["image "+name] = image.Tag
		}
	}
}

// ImageInputs is what one platform of an image is made from.
type ImageInputs struct {
	Arch, Digest string
	// Remotes are its base and its URLs, each by its SourceName.
	Remotes []string
	// Embeds names the other images whose digests it holds.
	Embeds []string
	// From names the image of the release that it is built on, and Inherited are those of Remotes that come with that.
	From      string
	Inherited []string
}

// Image sums up the inputs of one of a variant's images. base is nil unless it has `from`.
func (h Hasher) Image(ctx context.Context, g *Inputs, name string, base *ImageInputs) (ImageInputs, error) {
	in := ImageInputs{Arch: g.Arch().Go}
	_, declared, err := g.Workspace.FindImage(name)
	if err != nil {
		return in, err
	}
	parts, err := ImageParts(g.Workspace, g.Component, declared)
	if err != nil {
		return in, err
	}
	f := settings(declared)
	if declared.Base != "" {
		in.Remotes = append(in.Remotes, declared.Base)
	}
	if base != nil {
		f["from "+declared.From] = base.Digest
		h.addTags(f, []string{declared.From})
		in.From = declared.From
		in.Inherited = base.Remotes
		in.Remotes = append(in.Remotes, base.Remotes...)
	}
	for i, part := range parts {
		contents, err := h.contents(ctx, part.Items, &in)
		if err != nil {
			return in, err
		}
		if !part.IsCopied() {
			// Their order counts, because a later part may replace a package's file.
			f[fmt.Sprint("part ", i)] = fmt.Sprintf("%q %t %q", []string{part.Built, part.Dst, part.Mode, part.Owner, part.Caps}, part.Unpack, contents)
			if part.Strip > 0 {
				f[fmt.Sprint("strip ", i)] = fmt.Sprint(part.Strip)
			}
			continue
		}
		for j, item := range part.Items {
			f["file "+item.Name] = fmt.Sprintf("%o %d:%d %s", uint32(item.Mode), item.UID, item.GID, contents[j])
		}
		if part.Caps != "" {
			f["caps "+part.Target()] = part.Caps
		}
	}
	if declared.RunsSpec() {
		ofSpec, err := g.fingerprintV2()
		if err != nil {
			return in, err
		}
		// Images are made once, for whichever distribution comes first.
		for _, define := range distMacros(g.Dist) {
			macro, _, _ := strings.Cut(define, " ")
			delete(ofSpec, macroEntry+macro)
		}
		f["spec"] = ofSpec.Digest()
		in.Remotes = append(in.Remotes, g.URLs...)
		in.Embeds = append(in.Embeds, g.Embeds...)
	}
	h.addTags(f, in.Embeds)
	in.Digest = f.Digest()
	return in, nil
}

// contents returns what stands for each item's content, and adds their URLs and images to in.
func (h Hasher) contents(ctx context.Context, items []Item, in *ImageInputs) ([]string, error) {
	contents, err := h.local(ctx, items)
	if err != nil {
		return nil, err
	}
	for i, item := range items {
		contents[i] = cmp.Or(contents[i], item.Link)
		if item.URL != "" {
			contents[i] = redact.WithoutSecrets(item.URL)
			in.Remotes = append(in.Remotes, item.PinName(h.Release.Workspace()))
		}
		if item.Resolved {
			contents[i] = h.Pin(item.URL)
		}
		if item.Template != nil {
			in.Embeds = append(in.Embeds, item.Template.Images...)
			if contents[i], err = h.rendered(item.Template, nil); err != nil {
				return nil, err
			}
		}
	}
	return contents, nil
}

// settings starts an image's fingerprint. A setting that is added later must have no entry while it is unset.
func settings(image *workspace.Image) Fingerprint {
	f := Fingerprint{"base": image.Base, "archive": image.Archive, "user": image.User, "workdir": image.WorkDir}
	for name, list := range map[string][]string{"entrypoint": image.Entrypoint, "cmd": image.Cmd, "ports": image.Ports, "install": image.Install} {
		if list != nil {
			f[name] = fmt.Sprintf("%q", list)
		}
	}
	for name, value := range image.Env {
		f["env "+name] = value
	}
	for name, value := range image.Labels {
		f["label "+name] = value
	}
	return f
}
