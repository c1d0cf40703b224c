package images_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/caasrel/caasrel/images"
)

// Put an image in an OCI layout, sign it, and tag it last. A registry is used
// in the same way.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "layout")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	place := images.Layout(dir, nil)

	key, err := images.ThrowawayKey()
	if err != nil {
		log.Fatal(err)
	}
	image, err := images.NewArtifact(nil, map[string]string{"greeting": "hello"})
	if err != nil {
		log.Fatal(err)
	}
	if err := place.Put(ctx, "greeting", image); err != nil {
		log.Fatal(err)
	}
	if err := place.Sign(ctx, "greeting", image.Digest, key); err != nil {
		log.Fatal(err)
	}
	if err := place.Tag(ctx, "greeting", "1.0", image, false); err != nil {
		log.Fatal(err)
	}

	digest, err := place.Resolve(ctx, "greeting", "1.0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("tagged:", digest == image.Digest)
	fmt.Println("signed:", place.VerifySignature(ctx, "greeting", digest, key.PublicKey) == nil)
	// Output:
	// tagged: true
	// signed: true
}
