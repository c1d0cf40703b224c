package releases

import (
	"context"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/oci"
)

// noticeArtifact returns the manifest of a small document that is signed inside, such as an approval.
func noticeArtifact(content []byte) (*images.Artifact, error) {
	return oci.NewArtifact([]images.Blob{oci.InMemory("", content)}, nil)
}

// pushNotice keeps such a document under an index tag that is made from its content.
func pushNotice(ctx context.Context, to *images.Store, tag string, content []byte, signer images.Signer) error {
	artifact, err := noticeArtifact(content)
	if err != nil {
		return err
	}
	isThere := func() bool {
		current, _, _ := to.Peek(ctx, IndexRepository, tag) // The push reports a failure.
		return current != nil && len(current.Layers) == 1 && current.Layers[0].Digest == artifact.Layers[0].Digest
	}
	// With a key, one that was stored unsigned gains its signature.
	if signer.Key == nil && isThere() {
		return nil
	}
	if err := to.PutArtifact(ctx, IndexRepository, artifact, signer); err != nil {
		return err
	}
	// Another job may be copying the same document.
	if err := to.Tag(ctx, IndexRepository, tag, artifact); err != nil && !isThere() {
		return err
	}
	return nil
}
