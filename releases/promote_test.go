package releases

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/store"
)

func TestPromotionKeepsTheBuildersSignature(t *testing.T) {
	key := newKey(t)
	trust := Trust{Keys: []*images.PublicKey{key.PublicKey}}
	dev := newRegistry(t)
	prod := newRegistry(t)
	must(t, push(t, dev, key, draftOf("r1", "1", "first")))
	built, err := Open(t.Context(), Scheme+dev.Address()+":r1", Options{})
	must(t, err)

	_, err = built.Promote(t.Context(), prod, Trust{Keys: []*images.PublicKey{newKey(t).PublicKey}}, "")
	if tags := tagsOf(t, prod); !errors.As(err, new(Fault)) || tags != "" {
		t.Fatalf("with another key: got %v, and the tags %q", err, tags)
	}

	path := filepath.Join(t.TempDir(), "prod.json")
	_, err = built.Promote(t.Context(), prod, trust, path)
	must(t, err)
	for _, where := range []string{path, Scheme + prod.Address() + ":r1"} {
		promoted, err := Open(t.Context(), where, Options{})
		must(t, err)
		must(t, promoted.VerifyForReuse(t.Context(), trust))
		if promoted.Registry != prod.Address() {
			t.Errorf("%s names the registry %s", where, promoted.Registry)
		}
	}
	wantConflict(t, push(t, prod, key, draftOf("r2", "1", "second")), "app 1-1 already stands")
}

func TestAPromotedRecordIsCheckedOverItsStoredBytes(t *testing.T) {
	digest := store.Digest(nil)
	record := &Record{Version: FormatVersion, Name: "r1", Components: []Component{{
		Name: "app", Images: []Image{{Name: "a", Tag: "1", Digest: digest}, {Name: "b", Tag: "1", Digest: digest}},
	}}}
	reference := "\n          \"reference\": \"prod.test/caas/a:1@" + digest + `",`
	for name, c := range map[string]struct {
		old, new string
		// beforeSigning puts the change in the builder's text too.
		beforeSigning bool
	}{
		"as it was written":        {beforeSigning: true},
		"with an unknown field":    {`"dryRun"`, `"later": 1, "dryRun"`, true},
		"with fields reordered":    {"\"version\": 1,\n  \"name\": \"r1\",", "\"name\": \"r1\",\n  \"version\": 1,", true},
		"a field added later":      {`"dryRun"`, `"later": 1, "dryRun"`, false},
		"another name":             {`"r1"`, `"r2"`, false},
		"another origin":           {`"builtFor": "`, `"builtFor": "x`, false},
		"another registry":         {`"registry": "prod`, `"registry": "other`, false},
		"an image somewhere else":  {"prod.test/caas/a:", "other.test/caas/a:", false},
		"a reference left out":     {reference, "", false},
		"a reference stated twice": {reference, reference + reference, false},
	} {
		for _, origin := range []string{"", "dev.test/caas", "prod.test/caas"} {
			built := record.at(origin)
			signed := string(built.encode())
			if c.beforeSigning {
				signed = strings.Replace(signed, c.old, c.new, 1)
			}
			stored := string(built.movedTo("prod.test/caas").encode())
			if !strings.Contains(stored, c.old) {
				t.Fatalf("%s: the record lacks %q", name, c.old)
			}
			r, err := parse(RecordName, []byte(strings.Replace(stored, c.old, c.new, 1)))
			must(t, err)
			if holds := string(r.signed) == signed; holds != c.beforeSigning {
				t.Errorf("%s, built for %q: whether the signature holds is %v", name, origin, holds)
			}
		}
	}
}
