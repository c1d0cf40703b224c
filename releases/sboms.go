package releases

import (
	"context"
	"path"
	"slices"

	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/releases/sbom"
)

// SBOM is the SPDX document of an RPM, or of an image for one platform.
type SBOM struct {
	// Kind is "rpm" or "image".
	Kind string `json:"kind"`
	// Artifact is an RPM's path from the output folder, or an image's NAME:TAG.
	Artifact  string `json:"artifact"`
	Component string `json:"component"`
	// Platform is an image's, as linux/amd64, or an RPM's architecture.
	Platform string `json:"platform"`
	// Digest is that of the RPM, or of the platform's image.
	Digest string `json:"digest"`
	// File is a relative path for the document, which no other of the release has.
	File string `json:"file"`
	// Gaps say why the artifact may hold packages that the document lacks.
	Gaps []string `json:"gaps,omitempty"`
	// Images name the images that an RPM carries.
	Images []string `json:"images,omitempty"`
	// Document has the bytes that were signed. It is nil if the artifact has no SBOM.
	Document []byte `json:"-"`
	subject  sbom.Subject
}

// SBOMs verifies the release as Pull does, and returns the SBOM of each RPM, and of each image for each platform.
// A withdrawn release gets only a warning, since hosts may still run it.
func (r *Release) SBOMs(ctx context.Context, trust Trust) ([]SBOM, error) {
	if err := r.verifyForCopy(ctx, verifying{Trust: trust, evenWithdrawn: true}); err != nil {
		return nil, err
	}
	r.warnIfWithdrawn(ctx, trust)
	var readers []func(context.Context) (SBOM, error)
	for _, c := range r.Components {
		for _, rpm := range c.RPMs {
			readers = append(readers, func(ctx context.Context) (SBOM, error) { return r.rpmSBOM(ctx, c, rpm) })
		}
		for _, image := range c.Images {
			for _, platform := range image.Platforms {
				readers = append(readers, func(ctx context.Context) (SBOM, error) { return r.imageSBOM(ctx, c, image, platform, trust) })
			}
		}
	}
	all, err := parallel.Map(ctx, readers, func(ctx context.Context, read func(context.Context) (SBOM, error)) (SBOM, error) {
		s, err := read(ctx)
		if err == nil {
			err = s.parse()
		}
		if err != nil {
			return s, Fault{s.Artifact, err}
		}
		return s, nil
	})
	if err != nil {
		return nil, err
	}
	r.inferCarriedImages(all)
	return all, nil
}

func (r *Release) rpmSBOM(ctx context.Context, c Component, rpm RPM) (s SBOM, err error) {
	s = SBOM{Kind: "rpm", Artifact: rpm.File, Component: c.Name, Platform: rpm.Arch, Digest: rpm.Digest}
	if rpm.SBOM != nil {
		s.File = rpm.SBOM.File
		s.Document, err = r.SBOM(rpm).Bytes(ctx)
	}
	return s, err
}

func (r *Release) imageSBOM(ctx context.Context, c Component, image Image, platform Platform, trust Trust) (s SBOM, err error) {
	s = SBOM{Kind: "image", Artifact: image.Name + ":" + image.Tag, Component: c.Name, Platform: platform.Platform, Digest: platform.Digest}
	if slices.Contains(image.Attestations, sbom.SPDXType) {
		s.File = path.Join("images", image.Name+"_"+image.Tag+"_"+notAlphanumeric.ReplaceAllString(platform.Platform, "-")+".spdx.json")
		s.Document, err = r.store.Predicate(ctx, image.Name, platform.Digest, sbom.SPDXType, trust.Keys...)
	}
	return s, err
}

func (s *SBOM) parse() (err error) {
	if s.Document == nil {
		s.Gaps = []string{"It was published with no SBOM."}
		return nil
	}
	if s.subject, _, err = sbom.Parse(s.Document); err != nil {
		return problem.New("its SBOM cannot be read: %w", err).Hint("use the caasrel that built it, or a newer one")
	}
	s.summarize()
	return nil
}

// summarize sets Gaps and Images from the subject.
func (s *SBOM) summarize() {
	s.Gaps = s.subject.Gaps()
	s.Images = nil
	for _, f := range s.subject.Files {
		for _, image := range f.Images {
			s.Images = append(s.Images, image.Name)
		}
	}
}

// ListsImages reports whether Document itself has what Images hold. An earlier caasrel left that to their own SBOMs.
func (s SBOM) ListsImages() bool { return s.subject.Installer }

// Package is an OS package or a Go module that an artifact holds.
type Package struct {
	// Type is golang, deb, rpm or apk.
	Type    string `json:"type"`
	Name    string `json:"name"`
	Version string `json:"version"`
	PURL    string `json:"purl"`
	// Source and SourceVersion are those of an OS package's source package.
	Source        string `json:"source,omitempty"`
	SourceVersion string `json:"sourceVersion,omitempty"`
	// Files are the programs that hold a Go module.
	Files []string `json:"files,omitempty"`
	// Image names the image that holds the package, if the artifact carries that as an archive. Files are then that image's.
	Image string `json:"image,omitempty"`
}

// Packages returns all that the artifact holds, with what is in the images that it carries.
func (s SBOM) Packages() []Package { return packagesOf(s.subject.Held()) }

// Find returns the packages that a query names. others are those of another version or type, or with a name much like it.
func (s SBOM) Find(q sbom.Query) (matches, others []Package) {
	found, near := s.subject.Find(q)
	return packagesOf(found), packagesOf(near)
}

func packagesOf(all []sbom.Held) (packages []Package) {
	for _, held := range all {
		packages = append(packages, Package(held))
	}
	return packages
}
