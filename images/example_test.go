package images_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/caasrel/caasrel/images"
)

// Copy an image to another OCI layout, sign it there, and tag it last. A
// registry is used in the same way.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "layout")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	from := images.Layout("testdata/layout")
	to := images.Layout(dir)

	private, _, err := images.GenerateKey("password")
	if err != nil {
		log.Fatal(err)
	}
	key, err := images.LoadKey("cosign.key", private, "password")
	if err != nil {
		log.Fatal(err)
	}
	image, err := from.Get(ctx, "empty", "1.0")
	if err != nil {
		log.Fatal(err)
	}
	if err := from.Copy(ctx, to, "empty", image); err != nil {
		log.Fatal(err)
	}
	if err := to.Sign(ctx, "empty", image.Digest(), key); err != nil {
		log.Fatal(err)
	}
	if err := to.Tag(ctx, "empty", "stable", image); err != nil {
		log.Fatal(err)
	}

	digest, err := to.Resolve(ctx, "empty", "stable")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("tagged:", digest == image.Digest())
	fmt.Println("signed:", to.VerifySignature(ctx, "empty", digest, key.PublicKey) == nil)
	// Output:
	// tagged: true
	// signed: true
}
