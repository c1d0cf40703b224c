package images

import (
	"maps"
	"testing"
)

func TestEachKeyBundlesOnceWhatItTrusts(t *testing.T) {
	inEachStore(t, func(t *testing.T, store *Store) {
		ctx := t.Context()
		image := testImage(t, "amd64")
		author := testKey(t)
		stranger := testKey(t)
		must(t, store.Put(ctx, "app", image))
		must(t, store.Attest(ctx, "app", image.Digest(), author, attestation(new(int))))
		for _, key := range []*Key{author, stranger, author} {
			must(t, store.Bundle(ctx, "app", image, key))
		}
		_, bundles, err := store.bundlesOf(ctx, "app", image.Digest())
		must(t, err)
		if len(bundles) != 3 {
			t.Errorf("%d bundles, want two signatures and one attestation", len(bundles))
		}
		for key, want := range map[*Key]map[string]bool{
			author:   {signaturePredicate: true, predicateType: true},
			stranger: {signaturePredicate: true},
		} {
			got, err := typesBundledBy(ctx, bundles, image.Digest(), key.PublicKey)
			must(t, err)
			if !maps.Equal(got, want) {
				t.Errorf("a key bundled %v, not %v", got, want)
			}
		}
	})
}
