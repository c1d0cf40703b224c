package images

import (
	"errors"
	"fmt"
	"testing"

	"github.com/caasrel/caasrel/images/oci"
)

func TestLayoutIndexIsWrittenAndParsedOnce(t *testing.T) {
	const count = 100
	ctx := t.Context()
	dir := t.TempDir()
	writer := Layout(dir)
	reader := Layout(dir)
	artifact, err := oci.NewArtifact([]Blob{oci.InMemory("", []byte("content"))}, nil)
	if err != nil {
		t.Fatal(err)
	}
	err = writer.Batch(func() (err error) {
		for i := range count {
			err = errors.Join(err, writer.Tag(ctx, "app", fmt.Sprint(i), artifact))
		}
		if IsLayout(dir) {
			t.Error("the index was written before the batch's end")
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	// Parsing allocates several times for each entry.
	allocations := testing.AllocsPerRun(10, func() {
		if digest, err := reader.Resolve(ctx, "app", "7"); digest != artifact.Digest() {
			t.Errorf("got %q, %v", digest, err)
		}
	})
	if allocations > 2*count {
		t.Errorf("a look-up allocates %v times", allocations)
	}
	if err := writer.Tag(ctx, "app", "late", artifact); err != nil {
		t.Fatal(err)
	}
	if tags, err := reader.Tags(ctx, "app"); len(tags) != count+1 {
		t.Errorf("a reader sees %d tags, %v", len(tags), err)
	}
}
