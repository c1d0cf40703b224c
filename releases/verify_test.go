package releases

import (
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/store"
)

// lyingRelease publishes a signed image whose layer is sound, but is not the one that its configuration names.
func lyingRelease(t *testing.T, to Destination, registry string) {
	t.Helper()
	config := `{"os":"linux","architecture":"amd64","rootfs":{"type":"layers","diff_ids":["` + store.Digest([]byte("promised")) + `"]}}`
	image, err := oci.NewImage([]byte(config), []oci.Blob{oci.InMemory(types.OCIUncompressedLayer, []byte("delivered"))}, nil)
	if err != nil {
		t.Fatal(err)
	}
	entry := Image{Name: "app", Tag: "1", Digest: image.Digest(), Platforms: []Platform{{Platform: "linux/amd64", Digest: image.Digest()}}}
	entry.Locate(registry)
	draft := NewDraft(&Record{Version: FormatVersion, Registry: registry, Components: []Component{{Name: "app", Images: []Image{entry}}}})
	draft.Images["app"] = DraftImage{Name: "app", Tag: "1", Artifact: image}
	if _, err := Publish(t.Context(), *draft, to); err != nil {
		t.Fatal(err)
	}
}

func TestLayersAreCheckedAgainstTheirUncompressedDigests(t *testing.T) {
	key, err := images.ThrowawayKey()
	if err != nil {
		t.Fatal(err)
	}
	address, stop, err := images.Serve(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer stop()
	registry, err := images.Registry(address+"/dev", images.Network{})
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		registry    *images.Store
		address     string
		deep, found bool
	}{
		"a folder":           {found: true},
		"a registry":         {registry: registry, address: registry.Address()},
		"a registry, deeply": {registry: registry, address: registry.Address(), deep: true, found: true},
	} {
		dir := t.TempDir()
		lyingRelease(t, Destination{History: &History{Dir: dir, Registry: c.registry}, Key: key}, c.address)
		release, err := Open(t.Context(), dir, Options{})
		if err != nil {
			t.Fatal(err)
		}
		err = release.Verify(t.Context(), Trust{Keys: []*images.PublicKey{key.PublicKey}}, c.deep).Err()
		if found := err != nil; found != c.found || found && !strings.Contains(err.Error(), "as its configuration says") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
