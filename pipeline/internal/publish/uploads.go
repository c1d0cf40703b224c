package publish

import (
	"context"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/pipeline/internal/pack"
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/pipeline/internal/render"
	"github.com/caasrel/caasrel/releases"
)

// SendAhead returns what sends large blobs to the registry while the rest is packed and
// checked. Only Release commits them, and cancel drops those that it did not.
func (t *Target) SendAhead(ctx context.Context) (ahead pack.Ahead, cancel func()) {
	embedded := t.address == ""
	// A spec that sees a secret may put it into any file, so nothing leaves before the search.
	seesSecret := len(read.Secrets(t.workspace())) > 0
	if !t.pushes() || embedded || seesSecret {
		return ahead, func() {}
	}
	uploads := t.History.Registry.BeginUploads(ctx)
	send := func(repository string, blob oci.Blob, fileSize int64) {
		// Keys and tokens lie in small files, which do not leave the machine before they are searched.
		if fileSize > render.MaxText && blob.MountSource == "" {
			uploads.Start(repository, blob)
		}
	}
	ahead.Layer = send
	if stores := t.workspace().Config.StoreRPMs; stores == nil || *stores {
		ahead.Chunk = func(blob oci.Blob, fileSize int64) { send(releases.IndexRepository, blob, fileSize) }
	}
	return ahead, uploads.Close
}
