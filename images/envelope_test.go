package images

import (
	"encoding/json"
	"testing"
)

func TestAPredicateReadsBackAsItWasGiven(t *testing.T) {
	key := testKey(t)
	const predicate = `{"purl":"pkg:rpm/a?arch=x86_64&epoch=1","supplier":"A <a@example.com>"}`
	envelope, err := signEnvelope(statement{Predicate: json.RawMessage(predicate)}, key)
	must(t, err)
	opened, err := openEnvelope(envelope, key.PublicKey)
	must(t, err)
	if string(opened.Predicate) != predicate {
		t.Errorf("the predicate came back as %s", opened.Predicate)
	}
	_, err = signEnvelope(statement{Predicate: json.RawMessage(`1,"subject":[]`)}, key)
	refused(t, err, "is no JSON")
}
