package yum

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/textfile"
	"github.com/caasrel/caasrel/releases/keys/pgp"
)

// Keys are armoured OpenPGP public keys.
type Keys []string

var keyBlock = regexp.MustCompile(`(?s)-----BEGIN PGP PUBLIC KEY BLOCK-----.*?-----END PGP PUBLIC KEY BLOCK-----`)

// readKeys returns what the key file in dir holds, if there is one.
func readKeys(dir string) (keys Keys) {
	data, _ := safefile.Read(filepath.Join(dir, keyName))
	for _, block := range keyBlock.FindAllString(textfile.Clean(data), -1) {
		keys = append(keys, block+"\n")
	}
	return keys
}

// Ring returns the keys that can be read.
func (keys Keys) Ring() (ring openpgp.EntityList) {
	for _, key := range keys {
		entities, _ := pgp.ReadRing([]byte(key))
		ring = append(ring, entities...)
	}
	return ring
}

// Signed reports whether one of the keys signed the index.
func (keys Keys) Signed(m Metadata) bool {
	_, err := openpgp.CheckArmoredDetachedSignature(keys.Ring(), bytes.NewReader(m[IndexName]), bytes.NewReader(m[signatureName]), nil)
	return err == nil
}

// with returns the first key that has this ID, or "".
func (keys Keys) with(id uint64) string {
	for _, key := range keys {
		if len(Keys{key}.Ring().KeysById(id)) > 0 {
			return key
		}
	}
	return ""
}

// only returns the keys that have these IDs, each once.
func (keys Keys) only(ids []uint64) (found Keys) {
	for _, id := range ids {
		if key := keys.with(id); key != "" && !slices.Contains(found, key) {
			found = append(found, key)
		}
	}
	return found
}

func (keys Keys) write(dir string) error {
	path := filepath.Join(dir, keyName)
	if len(keys) == 0 {
		return os.RemoveAll(path)
	}
	return safefile.Write(path, []byte(strings.Join(keys, "")), 0o644)
}

// issuer returns the ID of the key that made a signature, or 0.
func issuer(signature io.Reader) uint64 {
	p, _ := packet.Read(signature)
	if s, ok := p.(*packet.Signature); ok && s.IssuerKeyId != nil {
		return *s.IssuerKeyId
	}
	return 0
}

// signer returns the ID of the key that signed the index, or 0.
func (m Metadata) signer() uint64 {
	block, err := armor.Decode(bytes.NewReader(m[signatureName]))
	if err != nil {
		return 0
	}
	return issuer(block.Body)
}
