package cache

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/compress"
	"github.com/caasrel/caasrel/internal/store"
)

// page has the entries that one release added. It is the one layer of a manifest, as compressed JSON.
type page map[store.Key]entry

type entry struct {
	Result json.RawMessage `json:"result"`
	// Blob, if set, is what was made, and Repository is where the release put it.
	Blob       store.Blob `json:"blob,omitzero"`
	Repository string     `json:"repository,omitempty"`
}

// signatureAnnotation holds the signature of signedText. A cosign signature of the manifest would
// not do: the key signs images too, so a spec's script could make an image that passes for a page.
// Both texts are stored in registries, and so never change.
const signatureAnnotation = "caasrel.notes.signature"

func signedText(layer images.Blob) []byte { return []byte("caasrel notes 1\n" + layer.Digest.String()) }

// artifact returns the manifest that keeps the page.
func (p page) artifact(ctx context.Context, key *images.Key) (*images.Artifact, error) {
	var packed bytes.Buffer
	err := oci.Zstd.Stream(ctx, &packed, func(w io.Writer) error { return json.NewEncoder(w).Encode(p) })
	if err != nil {
		return nil, err
	}
	layer := oci.InMemory("", packed.Bytes())
	signature, err := key.Sign(signedText(layer))
	if err != nil {
		return nil, err
	}
	return oci.NewArtifact([]images.Blob{layer}, map[string]string{signatureAnnotation: signature})
}

// readPage returns an empty page for one that no trusted key has signed, or that is lost or damaged.
func (r *Remote) readPage(ctx context.Context, artifact *images.Artifact, signature string) (page, error) {
	keys, err := r.Trusted()
	if err != nil {
		return nil, err
	}
	isSigner := func(key *images.PublicKey) bool { return key.Signed(signedText(artifact.Layers[0]), signature) }
	if len(artifact.Layers) != 1 || !slices.ContainsFunc(keys, isSigner) {
		return page{}, nil
	}
	packed, err := artifact.Layers[0].Bytes(ctx)
	if errors.Is(err, images.ErrMissing) || errors.Is(err, oci.ErrDamaged) {
		return page{}, nil
	}
	if err != nil {
		return nil, err
	}
	plain, err := compress.Decompress(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	defer plain.Close()
	read := page{}
	err = json.NewDecoder(plain).Decode(&read)
	return read, err
}
