package redact

import "testing"

func TestSecretsLeaveAURL(t *testing.T) {
	const address = "https://me:p@w@example.com/a.tgz?ref=v1&private_token=abc&X-Amz-Signature=def#/b.tgz"
	if got, want := WithoutSecrets(address), "https://example.com/a.tgz?ref=v1&private_token=&X-Amz-Signature=#/b.tgz"; got != want {
		t.Errorf("for a lock: got %s, want %s", got, want)
	}
	if got, want := URLs(`Get "`+address+`": EOF`), `Get "https://example.com/a.tgz": EOF`; got != want {
		t.Errorf("for a message: got %s, want %s", got, want)
	}
}
