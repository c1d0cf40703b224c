// Package testkeys makes the tests' signing keys quicker to open. Only tests import it.
package testkeys

import (
	"encoding/pem"
	"fmt"
	"os"

	"github.com/secure-systems-lab/go-securesystemslib/encrypted"
)

// LowerCost encrypts a cosign.key again, at the lowest scrypt cost that cosign
// accepts. That is half the usual one, which every command that signs pays.
func LowerCost(path, password string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	block, _ := pem.Decode(data)
	if block == nil {
		return fmt.Errorf("%s holds no key", path)
	}
	key, err := encrypted.Decrypt(block.Bytes, []byte(password))
	if err != nil {
		return err
	}
	block.Bytes, err = encrypted.EncryptWithCustomKDFParameters(key, []byte(password), encrypted.Legacy)
	if err != nil {
		return err
	}
	return os.WriteFile(path, pem.EncodeToMemory(block), 0o600)
}
