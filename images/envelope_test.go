package images

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/in-toto/in-toto-golang/in_toto"
)

func TestSigstoreOpensEnvelopesOfEveryLength(t *testing.T) {
	key, err := ThrowawayKey()
	must(t, err)
	for _, size := range []int{0, 1, 2, 100_000, 100_001, 100_002} {
		predicate := json.RawMessage(`"` + strings.Repeat("x", size) + `"`)
		layer, err := signStatement(in_toto.StatementHeader{PredicateType: predicateType}, predicate, key)
		must(t, err)
		envelope, err := layer.Bytes(t.Context())
		must(t, err)
		opened, err := openEnvelope(envelope, key.PublicKey)
		must(t, err)
		if opened.PredicateType != predicateType || string(opened.Predicate) != string(predicate) {
			t.Errorf("a predicate of %d bytes came back changed", size)
		}
	}
	_, err = signStatement(in_toto.StatementHeader{}, json.RawMessage(`1,"subject":[]`), key)
	refused(t, err, "is no JSON")
}
