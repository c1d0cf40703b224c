// Package vaultfile decrypts Ansible Vault's formats 1.1 and 1.2, and finds the passwords as Ansible does.
package vaultfile

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
)

// ErrNoPassword says that the text may be sound, but that it is for another password.
var ErrNoPassword = errors.New("none of the passwords opens it")

var (
	errFormat  = errors.New("not in its format 1.1 or 1.2, with AES256")
	errDamaged = errors.New("damaged or cut short")
)

// IsEncrypted reports whether text starts as Ansible Vault's files do.
func IsEncrypted(text string) bool { return strings.HasPrefix(text, "$ANSIBLE_VAULT;") }

// Decrypt tries each password. As in Ansible, the label of format 1.2 rules none out.
func Decrypt(text string, passwords []string) (string, error) {
	salt, sum, data, err := parse(text)
	if err != nil {
		return "", err
	}
	const rounds, keySize = 10_000, 32
	for _, password := range passwords {
		derived, err := pbkdf2.Key(sha256.New, password, salt, rounds, 2*keySize+aes.BlockSize)
		if err != nil {
			return "", err
		}
		key, macKey, counter := derived[:keySize], derived[keySize:2*keySize], derived[2*keySize:]
		mac := hmac.New(sha256.New, macKey)
		mac.Write(data)
		if !hmac.Equal(mac.Sum(nil), sum) {
			continue
		}
		block, err := aes.NewCipher(key)
		if err != nil {
			return "", err
		}
		cipher.NewCTR(block, counter).XORKeyStream(data, data)
		padding := int(data[len(data)-1])
		if padding == 0 || padding > aes.BlockSize {
			return "", errDamaged
		}
		return string(data[:len(data)-padding]), nil
	}
	return "", ErrNoPassword
}

// parse reads a header line, and then the hex of three lines that are hex themselves.
func parse(text string) (salt, sum, data []byte, err error) {
	header, body, _ := strings.Cut(text, "\n")
	fields := strings.Split(strings.TrimSpace(header), ";")
	if !IsEncrypted(text) || len(fields) < 3 || !slices.Contains([]string{"1.1", "1.2"}, fields[1]) || fields[2] != "AES256" {
		return nil, nil, nil, errFormat
	}
	inner, err := hex.DecodeString(strings.Join(strings.Fields(body), ""))
	lines := strings.Split(string(inner), "\n")
	if err != nil || len(lines) != 3 {
		return nil, nil, nil, errDamaged
	}
	salt, saltErr := hex.DecodeString(lines[0])
	sum, sumErr := hex.DecodeString(lines[1])
	data, dataErr := hex.DecodeString(lines[2])
	if errors.Join(saltErr, sumErr, dataErr) != nil || len(data) == 0 || len(data)%aes.BlockSize != 0 {
		return nil, nil, nil, errDamaged
	}
	return salt, sum, data, nil
}
