package check

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"path"
	"slices"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/pipeline/internal/check/rules"
	"github.com/caasrel/caasrel/pipeline/internal/pack"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmbuild"
	"github.com/caasrel/caasrel/pipeline/internal/pack/rpmfile"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/pipeline/internal/render"
	"github.com/caasrel/caasrel/releases/rpmchunk"
	"github.com/caasrel/caasrel/releases/sbom"
	"github.com/caasrel/caasrel/spec/workspace"
)

// leakSearch looks for secrets in all of an artifact that Contents does not hold: headers,
// names, image settings, large files, archives, and the layers of an `archive:` image.
type leakSearch struct {
	cache   *store.Store
	scratch string
	known   redact.Secrets
	// thorough is set if a spec can see a secret, and so may have put it into any file.
	// Otherwise large programs are passed over, which spares most of the bytes.
	thorough bool
	// knownOnly is set for upstream's sources, where the keys of tests are common and public.
	knownOnly bool
	// smallArchives has the digests of the small files that have other content inside.
	smallArchives map[string]bool
	// carried has the digests of the release's own images as archives. They are searched as images.
	carried map[string]bool
}

// learnSecrets takes those of the workspaces, and the credentials in the caller's environment.
func (c *Contents) learnSecrets(workspaces []*workspace.Workspace, env []string) {
	c.secrets = read.Secrets(workspaces...)
	c.exposed = len(c.secrets) > 0
	c.secrets = append(c.secrets, redact.OfCredentials(env)...)
}

// findLeaks searches what this build made. What it reuses is published already.
func (c *Contents) findLeaks(ctx context.Context, req Request) ([]rules.Leak, error) {
	s := leakSearch{
		cache: req.Cache, scratch: req.Scratch, known: c.secrets, thorough: c.exposed,
		smallArchives: map[string]bool{}, carried: map[string]bool{},
	}
	for _, l := range c.listings {
		for _, digest := range l.archives {
			s.smallArchives[digest] = true
		}
	}
	for _, f := range c.artifacts.Carried {
		s.carried[f.Digest] = true
	}
	var searches []func(context.Context) ([]rules.Leak, error)
	for _, build := range c.artifacts.Builds {
		for _, rpm := range build.RPMs {
			searches = append(searches, func(ctx context.Context) ([]rules.Leak, error) { return s.rpm(ctx, rpm, build.Sources) })
		}
		if source := build.SourceRPM; source != nil {
			downloads := downloadsOf(build, req.Sources)
			searches = append(searches, func(ctx context.Context) ([]rules.Leak, error) { return s.sourceRPM(ctx, source, downloads) })
		}
		if len(build.Bumps) > 0 {
			searches = append(searches, func(context.Context) ([]rules.Leak, error) {
				return s.part(workspace.BumpLogPath(build.Spec.Path), "the log of bumps", fmt.Appendf(nil, "%v", build.Bumps)), nil
			})
		}
		if len(build.RPMs) == 0 { // The record has the changelog even so.
			changelog := fmt.Appendf(nil, "%v", build.Spec.Changelog.Entries)
			searches = append(searches, func(context.Context) ([]rules.Leak, error) {
				return s.part(build.Spec.Path, "the changelog", changelog), nil
			})
		}
	}
	for _, image := range c.artifacts.Images {
		for _, platform := range image.Platforms {
			if !image.Reused {
				searches = append(searches, func(ctx context.Context) ([]rules.Leak, error) { return s.image(ctx, image.Name, platform) })
			}
		}
	}
	found, err := parallel.Map(ctx, searches, func(ctx context.Context, search func(context.Context) ([]rules.Leak, error)) ([]rules.Leak, error) {
		return search(ctx)
	})
	return slices.Concat(found...), err
}

// downloadsOf returns the digests of what a component takes from URLs.
func downloadsOf(build *pack.Build, sources read.Sources) map[string]bool {
	digests := map[string]bool{}
	urls, _ := build.Remotes()
	for _, url := range urls {
		digests[sources.Pin(read.SourceName(build.Workspace, url))] = true
	}
	return digests
}

// part searches something that has no lines of its own.
func (s leakSearch) part(artifact, part string, data []byte) []rules.Leak {
	leaks := rules.FindLeaks(artifact, bytes.ReplaceAll(data, []byte{0}, []byte{'\n'}), s.known)
	for i := range leaks {
		leaks[i].Line = 0
		leaks[i].Part = part
	}
	return leaks
}

const namesPart = "a file's name or a link's target"

func (s leakSearch) header(p rpmfile.Packed) ([]rules.Leak, error) {
	file, _ := s.cache.Get(p.Header.Digest)
	data, err := file.Bytes()
	return s.part(p.FileName(), "the header, with its tags, scriptlets, changelog, file names and links,", data), err
}

// wants reports whether a file has more to show than the search of small files saw.
func (s leakSearch) wants(f store.Blob) bool {
	return !s.carried[f.Digest] && (s.thorough || f.Size > render.MaxText || s.smallArchives[f.Digest])
}

func (s leakSearch) rpm(ctx context.Context, rpm rpmbuild.Built, sources map[string]store.File) ([]rules.Leak, error) {
	leaks, err := s.header(rpm.Packed)
	if err != nil {
		return nil, err
	}
	files, err := rpm.Files(s.cache, func(f sbom.File) bool { return s.wants(f.Blob) })
	if err != nil {
		return nil, err
	}
	pending := map[string]bool{}
	for _, f := range files {
		source, atHand := sources[f.Digest]
		if !atHand {
			pending[f.Digest] = true
			continue
		}
		more, err := s.file(ctx, rpm.FileName()+":"+f.Path, source)
		if err != nil {
			return nil, err
		}
		leaks = append(leaks, more...)
	}
	if len(pending) == 0 {
		return leaks, nil
	}
	more, err := s.once(rpm.Header.Digest, func() (leaks []rules.Leak, err error) {
		chunks, err := rpm.Chunks(s.cache, nil)
		if err != nil {
			return nil, err
		}
		err = chunks.Walk(ctx, func(f rpmchunk.File, open func() (io.Reader, error)) error {
			if !pending[f.Digest] {
				return nil
			}
			content, err := open()
			if err != nil {
				return err
			}
			more, err := s.content(ctx, rpm.FileName()+":"+f.Path, content, f.Size, f.Size <= render.MaxText)
			leaks = append(leaks, more...)
			return err
		})
		return leaks, err
	})
	return append(leaks, more...), err
}

func (s leakSearch) sourceRPM(ctx context.Context, source *rpmbuild.Source, downloads map[string]bool) ([]rules.Leak, error) {
	leaks, err := s.header(source.Packed)
	if err != nil {
		return nil, err
	}
	var names []byte
	for _, in := range source.Inputs {
		names = fmt.Appendln(names, in.Name, in.Link)
		search := s
		search.knownOnly = downloads[in.File.Digest]
		more, err := search.file(ctx, source.FileName()+":"+in.Name, in.File)
		if err != nil {
			return nil, err
		}
		leaks = append(leaks, more...)
	}
	return append(leaks, s.part(source.FileName(), namesPart, names)...), nil
}

func (s leakSearch) image(ctx context.Context, name string, platform pack.Platform) ([]rules.Leak, error) {
	leaks := s.part(name, "the image's configuration", slices.Concat(platform.RawConfig, platform.Manifest))
	var names []byte
	for _, f := range platform.Files {
		names = fmt.Appendln(names, f.Path, f.Link)
		more, err := s.file(ctx, name+":"+f.Path, f.Content)
		if err != nil {
			return nil, err
		}
		leaks = append(leaks, more...)
	}
	for i := 0; platform.FromArchive && i < platform.BaseLayers; i++ {
		layer := platform.Layers[i]
		more, err := s.once(name+" "+layer.Digest.String(), func() ([]rules.Leak, error) { return s.layer(ctx, name, layer) })
		if err != nil {
			return nil, err
		}
		leaks = append(leaks, more...)
	}
	return append(leaks, s.part(name, namesPart, names)...), nil
}

func (s leakSearch) layer(ctx context.Context, image string, layer oci.Blob) (leaks []rules.Leak, err error) {
	var names []byte
	err = layer.Walk(ctx, func(header *tar.Header, content io.Reader) error {
		names = fmt.Appendln(names, header.Name, header.Linkname, header.PAXRecords)
		more, err := s.content(ctx, image+":"+path.Clean("/"+header.Name), content, header.Size, false)
		leaks = append(leaks, more...)
		return err
	})
	return append(leaks, s.part(image, namesPart, names)...), err
}

// once spares a second search of the same bytes, where nothing was found and a spec sees no secret.
func (s leakSearch) once(content string, search func() ([]rules.Leak, error)) ([]rules.Leak, error) {
	key := store.KeyOf("no secret", rules.SecretsSchemaVersion, content)
	if !s.thorough && s.cache.GetResult(key, new(bool)) {
		return nil, nil
	}
	leaks, err := search()
	if err == nil && len(leaks) == 0 && !s.knownOnly {
		s.cache.PutResult(key, true)
	}
	return leaks, err
}

func (s leakSearch) file(ctx context.Context, name string, f store.File) ([]rules.Leak, error) {
	// A lazy file is known from the remote cache, so a release has published it already.
	if f.IsLazy() || f.Size == 0 || !s.wants(f.Blob) {
		return nil, nil
	}
	search := func() ([]rules.Leak, error) {
		r, err := f.Open()
		if err != nil {
			return nil, err
		}
		defer r.Close()
		return s.content(ctx, name, r, f.Size, f.Size <= render.MaxText)
	}
	switch {
	case s.thorough || !isArchive(f.Head(rules.HeadSize)):
		return search()
	case s.knownOnly:
		return nil, nil
	}
	return s.once(f.Digest, search)
}

// content searches a file. seen is set if its bytes, as they are, were searched with the small files.
func (s leakSearch) content(ctx context.Context, name string, r io.Reader, size int64, seen bool) ([]rules.Leak, error) {
	buffered := bufio.NewReaderSize(r, rules.HeadSize)
	head, _ := buffered.Peek(rules.HeadSize)
	isBinary := rules.IsBinary(head)
	switch {
	case isArchive(head):
		return s.archive(ctx, name, buffered, size)
	case seen:
		return nil, nil
	case len(head) < rules.HeadSize && int64(len(head)) == size:
		return rules.FindLeaks(name, head, s.known), nil
	case isBinary && !s.thorough:
		return nil, nil
	}
	return rules.StreamLeaks(name, buffered, s.known, !isBinary)
}
