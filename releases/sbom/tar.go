package sbom

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"

	"github.com/caasrel/caasrel/internal/compress"
	"github.com/caasrel/caasrel/internal/store"
)

// tarHead is the size of a tar header.
const tarHead = 512

// imageMember matches the names that only an image archive has, as docker, podman, skopeo and crane write them.
var imageMember = regexp.MustCompile(`(^|/)(oci-layout|blobs/sha256(/.*)?|sha256:[0-9a-f]{64}|[0-9a-f]{64}(\.json|\.tar(\.\w+)?|/(VERSION|json|layer\.tar)))$`)

// mayBeTar tells by a file's first bytes whether readTar need read it.
func mayBeTar(head []byte) bool {
	const magicAt = 257
	return compress.IsCompressed(head) || len(head) > magicAt && bytes.HasPrefix(head[magicAt:], []byte("ustar"))
}

const (
	// An image archive shows what it is in its first members. Later ones may be a program's test data.
	imageMembers = 16
	// maxTarDepth and maxTarBytes bound the search of one file.
	maxTarDepth = 4
	maxTarBytes = 8 << 30
)

// tarSearch gathers the facts of a tar file from its members.
type tarSearch struct {
	*Facts
	cache *store.Store
	bytes int64
}

// readTar notes whether a tar file is or holds an image archive, and else the modules of its Go programs.
func (f *Facts) readTar(cache *store.Store, content io.Reader) error {
	search := &tarSearch{Facts: f, cache: cache}
	return search.walk(content, 1)
}

func (s *tarSearch) walk(content io.Reader, depth int) error {
	members := 0
	err := compress.WalkTar(content, 0, func(header *tar.Header, member io.Reader) error {
		members++
		s.bytes += header.Size
		switch {
		case s.ImageArchive || members <= imageMembers && imageMember.MatchString(path.Clean(header.Name)):
			s.ImageArchive = true
			return fs.SkipAll
		case depth > maxTarDepth || s.bytes > maxTarBytes:
			s.Unread = "it is too large or too deeply nested"
			return fs.SkipAll
		}
		return s.readMember(header.Size, member, depth)
	})
	if _, isDiskFault := errors.AsType[*fs.PathError](err); isDiskFault {
		return err
	}
	// What fails at its first member is no tar file.
	if err != nil && !errors.Is(err, fs.SkipAll) && members > 0 {
		s.Unread = "it is damaged"
	}
	return nil
}

func (s *tarSearch) readMember(size int64, member io.Reader, depth int) error {
	buffered := bufio.NewReaderSize(member, tarHead)
	head, _ := buffered.Peek(tarHead) // A short member has a short head.
	if mayBeTar(head) {
		return s.walk(buffered, depth+1)
	}
	if !mayBeGoProgram(head, size) {
		return nil
	}
	program, err := s.cache.Put(func(w io.Writer) error {
		_, err := io.Copy(w, buffered)
		return err
	})
	if err != nil {
		return err
	}
	facts, err := Inspect(s.cache, program)
	s.Unread = cmp.Or(s.Unread, facts.Unread)
	for _, m := range facts.Modules {
		if !slices.Contains(s.Modules, m) {
			s.Modules = append(s.Modules, m)
		}
	}
	return err
}
