package store

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/caasrel/caasrel/internal/safefile"
)

// schemaVersion is part of every key. Raise it when the same inputs should give
// other output, as after a fix to the packer or a new compressor.
const schemaVersion = 1

// Key names a result by all that shapes it.
type Key string

// KeyOf makes a key of values that encode as JSON.
func KeyOf(kind string, parts ...any) Key {
	digester := NewDigester()
	for _, part := range append([]any{schemaVersion, kind}, parts...) {
		encoded, err := json.Marshal(part)
		if err != nil {
			panic(err) // Only a programmer can pass what JSON cannot hold.
		}
		_, _ = digester.Write(encoded)
		if mangled(encoded) {
			writeMangled(digester, reflect.ValueOf(part))
		}
		_, _ = io.WriteString(digester, "\n")
	}
	return Key(Hex(digester.Blob().Digest))
}

// PutResult caches a result. A failure costs only time, so it is not reported.
func (s *Store) PutResult(key Key, result any) {
	if body, err := json.Marshal(result); err == nil && !mangled(body) {
		s.used.add(entry{results, string(key)}, false)
		data := append([]byte(checksum(key, body)+"\n"), body...)
		_ = safefile.Write(filepath.Join(s.dirs[0], results, string(key)), data, 0o644)
	}
}

// GetResult decodes a cached result, unless it is missing or damaged.
func (s *Store) GetResult(key Key, result any) bool {
	for _, dir := range s.trusted {
		data, _ := os.ReadFile(filepath.Join(dir, results, string(key)))
		if sum, body, _ := bytes.Cut(data, []byte("\n")); string(sum) == checksum(key, body) {
			s.used.add(entry{results, string(key)}, false)
			return json.Unmarshal(body, result) == nil
		}
	}
	return false
}

// checksum covers the key too, so that an entry under the wrong name counts as damaged.
func checksum(key Key, body []byte) string { return Digest(append([]byte(key), body...)) }

// Make returns what fill writes, and calls it only if the cache lacks that.
func (s *Store) Make(key Key, fill func(io.Writer) error) (File, error) {
	var blob Blob
	if s.GetResult(key, &blob) {
		if f, ok := s.Get(blob.Digest); ok {
			return f, nil
		}
	}
	f, err := s.Put(fill)
	if err == nil {
		s.PutResult(key, f.Blob)
	}
	return f, err
}

// Output writes a file outside the cache, unless it already holds the cached result of key.
func (s *Store) Output(ctx context.Context, path string, key Key, fill func(io.Writer) error) (blob Blob, err error) {
	if s.GetResult(key, &blob) {
		if existing, err := s.Hash(ctx, path); err == nil && existing.Blob == blob {
			return blob, nil
		}
	}
	digester := NewDigester()
	if err := safefile.Stream(path, 0o644, func(w io.Writer) error { return fill(io.MultiWriter(w, digester)) }); err != nil {
		return blob, err
	}
	blob = digester.Blob()
	s.PutResult(key, blob)
	_, err = s.Written(path, blob)
	return blob, err
}

// KeyOfList makes a key of a long list. Unlike KeyOf, it never has the JSON of all of it in memory.
func KeyOfList[T any](list []T) Key {
	var keys []Key
	for chunk := range slices.Chunk(list, 256) {
		keys = append(keys, KeyOf("chunk", chunk))
	}
	return KeyOf("list", keys)
}
