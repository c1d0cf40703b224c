package advisory

import (
	"context"
	"errors"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/internal/web"
)

// PublicExport has ECOSYSTEM/all.zip for each of OSV's ecosystems.
const PublicExport = "https://osv-vulnerabilities.storage.googleapis.com"

// Remote is data at a URL.
type Remote struct {
	// URL is that of a zip file, or of a folder that is laid out as PublicExport is.
	URL    string
	Client *web.Client
	Cache  *store.Store
	// Mirror returns the URL or the path that stands for a URL.
	Mirror func(address string) string
}

// Fetch reads the data for the packages' ecosystems. It goes on past one that it cannot read, and returns an error for each.
func (s *Scanner) Fetch(ctx context.Context, r Remote) (failures []error) {
	base, err := url.Parse(r.URL)
	if err != nil {
		return []error{problem.Usage("%s is no URL", redact.URLs(r.URL)).Hint("correct it, or name a folder or a zip file")}
	}
	exports := s.Ecosystems()
	if strings.EqualFold(filepath.Ext(base.Path), ".zip") {
		exports = []string{""}
	}
	for _, export := range exports {
		address := r.URL
		if export != "" {
			address = base.JoinPath(export, exportName).String()
		}
		if err := s.fetchZip(ctx, r, r.Mirror(address), export); err != nil {
			failures = append(failures, err)
			s.distrust(export)
		}
	}
	return failures
}

// distrust keeps half of an ecosystem's data from counting as all of it. With no ecosystem, it means every one.
func (s *Scanner) distrust(ecosystem string) {
	for _, system := range s.systems {
		if ecosystem == "" || system.ecosystem == ecosystem {
			system.hasData = false
		}
	}
}

func (s *Scanner) fetchZip(ctx context.Context, r Remote, address, export string) error {
	if filepath.IsAbs(address) {
		if _, err := os.Stat(address); err != nil {
			return problem.In(address, "cannot be read: %w", errors.Unwrap(err)).Hint("put OSV's export there, or correct `mirrors`")
		}
		return s.readZip(ctx, address, address, export)
	}
	name := redact.URLs(address)
	var path string
	err := progress.Do(ctx, "fetch "+name, func(ctx context.Context) (err error) {
		path, err = r.download(ctx, address)
		return err
	})
	if err != nil {
		return problem.New("the advisories cannot be fetched: %w", err).Hint("try again, set a mirror, or pass a copy of the data as --db")
	}
	return s.readZip(ctx, path, name, export)
}

// downloaded is the cache's entry for a URL.
type downloaded struct {
	Digest    string
	Validator web.Validator
}

// download uses the cache only when the server says that it is current: old data would give a false all-clear.
func (r Remote) download(ctx context.Context, address string) (path string, err error) {
	key := store.KeyOf("advisories", address)
	var last downloaded
	var file store.File
	if r.Cache.GetResult(key, &last) {
		var ok bool
		if file, ok = r.Cache.Get(last.Digest); !ok {
			last = downloaded{}
		}
	}
	validator, err := r.Client.GetIfChanged(ctx, address, last.Validator, func(body io.Reader, size int64) (err error) {
		progress.Expect(ctx, size)
		file, err = r.Cache.Put(func(w io.Writer) error {
			_, err := io.Copy(io.MultiWriter(w, progress.Meter{Ctx: ctx}), body)
			return err
		})
		return err
	})
	if err != nil {
		return "", err
	}
	r.Cache.PutResult(key, downloaded{file.Digest, validator})
	// The export changes every day, so its old copies would fill the cache.
	if last.Digest != "" && last.Digest != file.Digest {
		r.Cache.Evict(last.Digest)
	}
	return file.Path, nil
}
