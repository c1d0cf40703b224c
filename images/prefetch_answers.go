package images

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/store"
)

// answerLife is how long an answer stands for the registry. A slower build asks again.
const answerLife = 30 * time.Second

// prefetched is a registry with the answers that were asked for ahead of time. One about a tag is good for
// one use, since tags change. One about a digest is kept only if that was there.
type prefetched struct {
	*registry
	// answers has an *answer by question.
	answers sync.Map
}

type question struct {
	kind            questionKind
	name, reference string
}

type questionKind int

const (
	readManifest questionKind = iota
	readBlob
	hasBlob
)

// answer may still be on its way. get waits for it.
type answer struct {
	asked time.Time
	get   func() ([]byte, error)
}

// ask returns the answer to a question, and keeps it for later.
func (s *prefetched) ask(q question, request func() ([]byte, error)) ([]byte, error) {
	a := &answer{time.Now(), sync.OnceValues(request)}
	known, _ := s.answers.LoadOrStore(q, a)
	if earlier := known.(*answer); time.Since(earlier.asked) < answerLife {
		a = earlier
	} else {
		s.answers.Store(q, a)
	}
	data, err := a.get()
	if err != nil && (isDigest(q.reference) || !errors.Is(err, ErrMissing)) {
		s.answers.CompareAndDelete(q, a)
	}
	return data, err
}

// recall returns what was found ahead of time. found is false if the registry must be asked.
func (s *prefetched) recall(q question) (data []byte, found bool, missing error) {
	known, ok := s.answers.Load(q)
	isTag := !isDigest(q.reference)
	if !ok || isTag && !s.answers.CompareAndDelete(q, known) {
		return nil, false, nil
	}
	a := known.(*answer)
	data, err := a.get()
	switch {
	case time.Since(a.asked) >= answerLife:
		return nil, false, nil
	case isTag && errors.Is(err, ErrMissing):
		return nil, true, err
	}
	return data, err == nil, nil
}

func (s *prefetched) manifest(ctx context.Context, name, reference string) ([]byte, error) {
	if data, found, missing := s.recall(question{readManifest, name, reference}); found {
		return data, missing
	}
	return s.registry.manifest(ctx, name, reference)
}

func (s *prefetched) blob(ctx context.Context, name, digest string) (io.ReadCloser, error) {
	if data, found, _ := s.recall(question{readBlob, name, digest}); found {
		return io.NopCloser(bytes.NewReader(data)), nil
	}
	return s.registry.blob(ctx, name, digest)
}

func (s *prefetched) putBlob(ctx context.Context, name string, b Blob) error {
	for _, kind := range []questionKind{readBlob, hasBlob} {
		if _, found, _ := s.recall(question{kind, name, b.Digest.String()}); found {
			return nil
		}
	}
	return s.registry.putBlob(ctx, name, b)
}

func (s *prefetched) putManifest(ctx context.Context, name, reference string, a *Artifact) error {
	if _, found, _ := s.recall(question{readManifest, name, reference}); found && isDigest(reference) {
		return nil
	}
	return s.registry.putManifest(ctx, name, reference, a)
}

// readingAhead returns the store that fills the answers, or nil for a layout.
func (s *Store) readingAhead() *Store {
	answers, ok := s.backend.(*prefetched)
	if !ok {
		return nil
	}
	return &Store{prefetching{answers}, s.prefix}
}

// prefetching keeps all that it reads.
type prefetching struct{ *prefetched }

func (s prefetching) manifest(ctx context.Context, name, reference string) ([]byte, error) {
	return s.ask(question{readManifest, name, reference}, func() ([]byte, error) {
		raw, err := s.registry.manifest(ctx, name, reference)
		if err == nil && !isDigest(reference) {
			s.answers.Store(question{readManifest, name, store.Digest(raw)}, &answer{time.Now(), func() ([]byte, error) { return raw, nil }})
		}
		return raw, err
	})
}

func (s prefetching) blob(ctx context.Context, name, digest string) (io.ReadCloser, error) {
	data, err := s.ask(question{readBlob, name, digest}, func() ([]byte, error) {
		body, err := s.registry.blob(ctx, name, digest)
		if err != nil {
			return nil, err
		}
		defer body.Close()
		data, err := io.ReadAll(io.LimitReader(body, oci.MaxDocument))
		if err == nil && store.Digest(data) != digest {
			return nil, oci.ErrDamaged
		}
		return data, err
	})
	if err != nil {
		return nil, err
	}
	return io.NopCloser(bytes.NewReader(data)), nil
}

func (s prefetching) probeBlob(ctx context.Context, name, digest string) error {
	_, err := s.ask(question{hasBlob, name, digest}, func() ([]byte, error) { return nil, s.registry.probeBlob(ctx, name, digest) })
	return err
}
