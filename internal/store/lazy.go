package store

import (
	"context"
	"sync"
)

// lazy stands for content that is known, and is fetched only if it has to be read.
type lazy struct {
	head []byte
	// origin is the context of a fetch by OnDisk, whose callers have none.
	origin context.Context
	fetch  func(context.Context) (File, error)

	mu    sync.Mutex
	local *File
}

// Lazy returns a file with no Path, of which only the first bytes are at hand.
func Lazy(ctx context.Context, content Blob, head []byte, fetch func(context.Context) (File, error)) File {
	return File{Blob: content, state: &state{lazy: &lazy{head: head, origin: context.WithoutCancel(ctx), fetch: fetch}}}
}

func (f File) lazy() *lazy {
	if f.state == nil {
		return nil
	}
	return f.state.lazy
}

// IsLazy reports whether reading the file may mean fetching it.
func (f File) IsLazy() bool { return f.lazy() != nil }

// Local returns the file with a Path. It fetches a lazy one, once.
func (f File) Local(ctx context.Context) (File, error) {
	l := f.lazy()
	if l == nil {
		return f, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.local == nil {
		fetched, err := l.fetch(ctx)
		if err != nil {
			return File{}, err
		}
		l.local = &fetched
	}
	return *l.local, nil
}

// OnDisk is Local for a caller with no context. Nothing can cancel its download.
func (f File) OnDisk() (File, error) {
	if f.lazy() == nil {
		return f, nil
	}
	return f.Local(f.lazy().origin)
}
