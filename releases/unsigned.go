package releases

import (
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/parallel"
	"github.com/caasrel/caasrel/internal/store"
)

// unsignedDir has the files that Record.Unsigned lists, each under its digest.
const unsignedDir = "unsigned"

// Unsigned lists what a build with no key leaves for the job that signs.
type Unsigned struct {
	// Attestations are the predicates of the attestations to make.
	Attestations []Attestation `json:"claims,omitempty"`
	Bases        []BaseFiles   `json:"bases,omitempty"`
}

// Attestation is a predicate about the digest of an image or an index.
type Attestation struct {
	Image     string `json:"image"`
	Subject   string `json:"subject"`
	Type      string `json:"type"`
	Predicate File   `json:"predicate"`
}

// BaseFiles has the manifests and configurations of a base image.
type BaseFiles struct {
	Digest    string `json:"digest"`
	Image     string `json:"image"`
	Documents []File `json:"documents"`
}

func (u *Unsigned) files() (all []File) {
	if u == nil {
		return nil
	}
	for _, attestation := range u.Attestations {
		all = append(all, attestation.Predicate)
	}
	for _, base := range u.Bases {
		all = append(all, base.Documents...)
	}
	return all
}

// LeaveForSigning adds what a key would have attested and stored, as files that the record lists.
func (d *Draft) LeaveForSigning(ctx context.Context) error {
	type pending struct {
		listed Attestation
		images.Attestation
	}
	var all []pending
	for _, image := range d.images() {
		if image.From != nil {
			continue // It is signed already.
		}
		for _, digest := range image.Digests() {
			for _, attestation := range image.Attestations(digest) {
				all = append(all, pending{Attestation{Image: image.Name, Subject: digest, Type: attestation.Type}, attestation})
			}
		}
	}
	predicates, err := parallel.Map(ctx, all, func(ctx context.Context, p pending) (images.Blob, error) {
		predicate, err := p.Predicate(ctx)
		return oci.InMemory("", predicate), err
	})
	if err != nil {
		return err
	}
	d.Files = maps.Clone(d.Files)
	left := &Unsigned{}
	for i, p := range all {
		p.listed.Predicate = d.leave(predicates[i])
		left.Attestations = append(left.Attestations, p.listed)
	}
	for _, base := range d.Bases {
		files := BaseFiles{Digest: base.Digest, Image: base.Image}
		for _, document := range base.Documents {
			files.Documents = append(files.Documents, d.leave(document))
		}
		left.Bases = append(left.Bases, files)
	}
	d.Record.Unsigned = left
	return nil
}

func (d *Draft) leave(content images.Blob) File {
	file := File{path.Join(unsignedDir, content.Digest.Hex+".json"), store.Blob{Digest: content.Digest.String(), Size: content.Size}}
	d.Files[file.File] = []images.Blob{content}
	return file
}

// removeLeftovers removes what an earlier build left for signing, unless the record lists it too.
func removeLeftovers(ctx context.Context, out string, record *Record) {
	dir := filepath.Join(out, unsignedDir)
	entries, _ := os.ReadDir(dir)
	listed := record.Unsigned.files()
	for _, e := range entries {
		if !e.Type().IsRegular() || slices.ContainsFunc(listed, func(f File) bool { return path.Base(f.File) == e.Name() }) {
			continue
		}
		if f, err := store.HashOnce(ctx, filepath.Join(dir, e.Name())); err == nil && store.Hex(f.Digest)+".json" == e.Name() {
			_ = os.Remove(f.Path)
		}
	}
	if len(entries) > 0 {
		_ = os.Remove(dir) // It fails unless the folder is empty.
	}
}
