package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/elfarch"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/check/rules"
	"github.com/caasrel/caasrel/pipeline/internal/check/start"
	"github.com/caasrel/caasrel/pipeline/internal/pack"
	"github.com/caasrel/caasrel/pipeline/internal/pack/pkgdb"
)

// imageRulesVersion rises when the same image should have other defects, so that none passes on an earlier verdict.
const imageRulesVersion = 1

// maxLayers is the most that Docker mounts.
const maxLayers = 125

// verdict is what is wrong with some artifacts, and what could not be judged.
type verdict struct {
	defects   []rules.Defect
	unchecked []string
}

// judgeArtifacts judges the headers and file lists of all RPMs and images.
func (c *Contents) judgeArtifacts(ctx context.Context, req Request) (verdict, error) {
	var judges []*imageJudge
	for _, image := range c.artifacts.Images {
		for _, platform := range image.Platforms {
			judges = append(judges, &imageJudge{Request: req, image: image, platform: platform, arch: platform.Platform().Architecture})
		}
	}
	err := parallel.Each(ctx, judges, func(ctx context.Context, j *imageJudge) error {
		if err := j.run(ctx); err != nil {
			return problem.New("the image %s cannot be checked: %w", j.image.Name, err).Hint("%s", problem.HintOf(err))
		}
		j.locate()
		return nil
	})
	all := c.judgeRPMs()
	for _, j := range judges {
		all.defects = append(all.defects, j.defects...)
		all.unchecked = append(all.unchecked, j.unchecked...)
	}
	return all, err
}

// imageJudge judges an image for one architecture.
type imageJudge struct {
	Request
	image    *pack.Image
	platform pack.Platform
	arch     string
	verdict
}

// run caches the defects by the image's configuration, which has the digests of its layers. So
// a later build judges a reused image by its own waivers, and downloads none of it.
func (j *imageJudge) run(ctx context.Context) error {
	p := j.platform
	config := store.Blob{Digest: store.Digest(p.RawConfig), Size: p.Size()}
	key := store.RemoteKey{File: config, Key: store.KeyOf("image defects", imageRulesVersion, j.image.Name, config.Digest, p.BaseLayers, p.FromArchive)}
	if j.Cache.GetResult(key.Key, &j.defects) {
		j.Cache.Remote.Put(key, j.defects, store.Blob{})
		return nil
	}
	if j.image.Reused && j.Cache.GetShared(ctx, key, &j.defects) {
		return nil
	}
	err := j.judge(ctx)
	if errors.Is(err, start.ErrNotFetched) {
		j.unchecked = []string{fmt.Sprintf("%s:/: whether the image starts: %v", j.image.Name, err)}
		return nil
	}
	if err == nil {
		j.Cache.PutShared(key, j.defects)
	}
	return err
}

func (j *imageJudge) add(rule, path, message, fix string) {
	message = fmt.Sprintf("%s, in the image %s for %s", message, j.image.Name, j.arch)
	j.defects = append(j.defects, rules.Defect{Rule: rule, Artifact: j.image.Name, Path: path, Message: message, Fix: fix})
}

func (j *imageJudge) addProgram(path, arch string) {
	j.verdict.addProgram(j.image.Name, nativeFile{path, arch}, j.arch, "the image "+j.image.Name)
}

func (j *imageJudge) judge(ctx context.Context) error {
	p := j.platform
	if len(p.Layers) > maxLayers {
		j.add(rules.CannotStart, "", fmt.Sprintf("there are %d layers, and Docker mounts at most %d", len(p.Layers), maxLayers), "take a base with fewer layers")
	}
	for _, f := range p.Files {
		if f.Content.Size >= elfarch.HeadSize {
			j.addProgram(f.Path, elfarch.Of(f.Content.Head(elfarch.HeadSize)))
		}
	}
	// layers are those whose files the recipe does not list. From firstOwn on, the release made them.
	layers := p.Layers[:p.BaseLayers]
	if j.image.Reused {
		layers = p.Layers
	}
	firstOwn := p.BaseLayers
	if p.FromArchive {
		firstOwn = 0
	}
	config := p.ConfigFile()
	mayHavePackages := len(p.Packages) > 0 || len(layers) > p.BaseLayers
	if !start.Applies(config) && !mayHavePackages && firstOwn == len(layers) {
		return nil
	}
	if j.image.Reused && !j.hasLayers() {
		return start.ErrNotFetched
	}
	files, err := oci.ViewOf(ctx, j.Cache, layers, p.Files)
	if err != nil {
		return err
	}
	files.Walk(func(f oci.Stat) {
		if f.Layer >= firstOwn && f.Program != nil {
			j.addProgram(f.Path, f.Program.Arch)
		}
	})
	if mayHavePackages {
		if err := j.judgePackages(ctx, files); err != nil {
			return err
		}
	}
	err = start.Try(ctx, j.Cache, files, config)
	if fault, ok := errors.AsType[*start.Fault](err); ok {
		j.add(rules.CannotStart, fault.Path, fault.Message, fault.Fix)
		return nil
	}
	return err
}

// hasLayers reports whether a reused image can be read with no large download.
func (j *imageJudge) hasLayers() bool {
	return j.platform.Size() < store.LargeFile || !slices.ContainsFunc(j.platform.Layers, func(layer oci.Blob) bool { return !isLocal(j.Cache, layer) })
}

// judgePackages leaves out what the base lacks by itself, as a distroless one does by design.
func (j *imageJudge) judgePackages(ctx context.Context, files oci.View) error {
	request := pkgdb.Request{Cache: j.Cache, Scratch: j.Scratch, Base: files}
	if !pkgdb.HasDatabaseAbove(request, j.platform.BaseLayers) {
		return nil
	}
	unmet, err := pkgdb.Unmet(ctx, request)
	if err != nil || len(unmet) == 0 {
		return err
	}
	if request.Base, err = oci.ViewOf(ctx, j.Cache, j.platform.Layers[:j.platform.BaseLayers], nil); err != nil {
		return err
	}
	inherited, err := pkgdb.Unmet(ctx, request)
	var packages []string
	lacking := map[string][]string{}
	for _, r := range unmet {
		if slices.Contains(inherited, r) {
			continue
		}
		if lacking[r.Package] == nil {
			packages = append(packages, r.Package)
		}
		lacking[r.Package] = append(lacking[r.Package], r.Text)
	}
	for _, name := range packages {
		j.add(rules.ImagePackages, "/"+name, fmt.Sprintf("%s requires %s, which nothing provides", name, strings.Join(lacking[name], ", ")),
			"add that to `packages`, or let `install` resolve it; if the image works without, waive the rule for the file "+name)
	}
	return err
}

// locate gives each defect the line that asks for its file, or else the one that declares the image.
func (j *imageJudge) locate() {
	j.defects = slices.Clone(j.defects)
	for i, d := range j.defects {
		for _, declared := range j.image.Component.Manifest.Images {
			if declared.Name == j.image.Name {
				j.defects[i].Pos = declared.Pos
			}
		}
		if at := slices.IndexFunc(j.platform.Files, func(f oci.File) bool { return f.Path == d.Path && f.Pos.File != "" }); at >= 0 {
			j.defects[i].Pos = j.platform.Files[at].Pos
		}
	}
}
