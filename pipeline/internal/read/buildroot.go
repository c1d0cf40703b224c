package read

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/spec/workspace"
)

// RootDefines returns the definitions that a variant's build root gets, the weakest first.
func RootDefines(v Variant) []string {
	_, defines := v.Workspace.Macros()
	// Fedora's macros put a snapshot's date and commit in %distprefix.
	return slices.Concat(defines, []string{"dist %{?distprefix}." + v.Dist}, v.Spec.HistoryDefines())
}

// RootMacros returns every outside macro, since the root's own macros may use any of them.
func RootMacros(ctx context.Context, w *workspace.Workspace, c *workspace.Component) (Fingerprint, error) {
	f := Fingerprint{}
	files, defines := w.Macros()
	secrets := Secrets(w)
	for _, definition := range defines {
		words := strings.Fields(strings.TrimPrefix(strings.TrimSpace(definition), "%"))
		name, _, _ := strings.Cut(words[0], "(")
		f[macroEntry+name] = secrets.Mask(strings.Join(words[1:], " "))
	}
	for _, path := range files {
		file, err := store.HashOnce(ctx, path)
		if err != nil {
			return nil, err
		}
		f["the macro file "+filepath.Base(path)] += file.Digest
	}
	f.DropVolatile(w, c)
	return f, nil
}

// addRoot enters what a build root adds to the inputs of a version.
func (h Hasher) addRoot(ctx context.Context, v Variant, f Fingerprint) error {
	// The root runs these itself, and gives them nothing but other inputs.
	maps.DeleteFunc(f, func(name, _ string) bool { return strings.HasPrefix(name, "%") })
	macros, err := RootMacros(ctx, v.Workspace, v.Component)
	maps.Copy(f, macros)
	f["the build root's image"] = h.Pin(v.Root.Image)
	var digests []string
	for _, address := range v.Root.Lock.RPMs {
		digests = append(digests, h.Pin(address))
	}
	slices.Sort(digests)
	f["the build root's RPMs"] = strings.Join(digests, " ")
	for _, other := range v.Workspace.BuildsAfter(v.Component) {
		f["the component "+other.Name] = other.Spec.Main().EVR().String()
	}
	return err
}

// Serving returns the variant of a component whose run makes the packages for another variant's
// distribution and architecture. One run of a noarch spec serves every architecture for which it
// reads the same. Otherwise each has its run, and publishing refuses packages that differ.
func (r *Release) Serving(v Variant, c *workspace.Component) Variant {
	own := Variant{v.Workspace, c, v.Dist}
	if first := r.FirstIfNoarch(own); first.standsFor(own) {
		return first
	}
	return own
}

// FirstIfNoarch returns a noarch spec's first variant for the same distribution, and any other variant as it is.
func (r *Release) FirstIfNoarch(v Variant) Variant {
	if v.IsNoarch() {
		variants, _ := r.Variants(v.Component) // It has the one of v's workspace at least.
		if i := slices.IndexFunc(variants, func(other Variant) bool { return other.Dist == v.Dist }); i >= 0 {
			return variants[i]
		}
	}
	return v
}

// standsFor reports whether two variants of a noarch spec have the same text and sources.
// A build root is told of no architecture but noarch.
func (v Variant) standsFor(other Variant) bool {
	if v == other || v.Root != nil {
		return true
	}
	keyOf := func(v Variant) store.Key {
		given, _ := ForRPM(v.Workspace, v.Component) // A build reports the error.
		var sources []string
		for _, item := range given.Sources {
			sources = append(sources, item.Name, item.URL, item.Path, item.Image, item.Arch)
		}
		return store.KeyOf("noarch run", v.Spec, sources)
	}
	return keyOf(v) == keyOf(other)
}

// WithBuildRequired adds the components that must be built before some others.
func (r *Release) WithBuildRequired(components []*workspace.Component) []*workspace.Component {
	all := slices.Clone(components)
	for _, c := range components {
		variants, _ := r.Variants(c) // A build reports the error.
		for _, v := range variants {
			if v.Root == nil {
				continue
			}
			for _, other := range v.Workspace.BuildsAfter(v.Component) {
				if first, err := r.Workspace().Find(other.Name); err == nil && !slices.Contains(all, first) {
					all = append(all, first)
				}
			}
		}
	}
	return all
}
