package releases

import (
	"encoding/json"
	"testing"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/store"
)

func TestOneKeysApprovalAndSignatureAreNotInterchangeable(t *testing.T) {
	key, err := images.ThrowawayKey()
	if err != nil {
		t.Fatal(err)
	}
	record := (&Record{Version: FormatVersion, Components: []Component{}}).encode()
	digest := store.Digest(record)
	for _, signed := range []struct {
		message    []byte
		isApproval bool
	}{{record, false}, {approvalText(digest), true}} {
		signature, err := key.Sign(signed.message)
		if err != nil {
			t.Fatal(err)
		}
		_, err = decodeApproval(approval{Record: digest, Key: string(key.PEM), Signature: signature}.encode(), digest)
		if (err == nil) != signed.isApproval {
			t.Errorf("the signature of %q as an approval: %v", signed.message, err)
		}
		release := &Release{signed: record, signature: []byte(signature)}
		if release.Trusted(key.PublicKey) == signed.isApproval {
			t.Errorf("the signature of %q as the builder's: trusted is %v", signed.message, signed.isApproval)
		}
	}
	if json.Valid(approvalText(digest)) {
		t.Error("what an approver signs could pass for a record or an image's signed payload")
	}
}
