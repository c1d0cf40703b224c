package ansible

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/caasrel/caasrel/internal/jinja"
	"github.com/caasrel/caasrel/internal/once"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/internal/textfile"
	"github.com/caasrel/caasrel/pipeline/internal/render/ansible/vaultfile"
)

// Vault decrypts what an inventory and -e hold, and remembers the values to keep them out of messages.
type Vault struct {
	// passwords is first called once something must be decrypted.
	passwords func() ([]string, error)
	inline    once.Map[string, string]
	// files are those that were encrypted as a whole.
	files map[string]bool

	mu        sync.Mutex
	decrypted map[string]bool
	secrets   redact.Secrets
}

// NewVault takes its passwords from files, and from the one that Ansible's settings in env name.
func NewVault(ctx context.Context, passwordFiles, env []string) *Vault {
	return &Vault{
		passwords: sync.OnceValues(func() ([]string, error) { return vaultfile.Passwords(ctx, passwordFiles, env) }),
		files:     map[string]bool{},
		decrypted: map[string]bool{},
	}
}

// decrypt returns an error that goes on from the name of what is encrypted.
func (v *Vault) decrypt(text string) (string, error) {
	passwords, unread := v.passwords()
	plain, err := vaultfile.Decrypt(text, passwords)
	switch {
	case err == nil:
		return plain, nil
	case !errors.Is(err, vaultfile.ErrNoPassword):
		return "", problem.New("is encrypted with Ansible Vault, but %w", err).Hint("restore it from git, or encrypt it again")
	case unread != nil:
		return "", problem.New("is encrypted with Ansible Vault, and the password cannot be read: %w", unread)
	case len(passwords) == 0:
		return "", problem.New("is encrypted with Ansible Vault, and there is no password").Hint("pass --vault-password-file FILE")
	}
	return "", problem.New("is encrypted with Ansible Vault, and %w", err).Hint("pass its password with --vault-password-file FILE")
}

// read gives a file's text to parse, decrypted if need be.
func (v *Vault) read(path string, parse func(File) error) error {
	text, err := textfile.Read(path)
	if err != nil {
		return err
	}
	if !vaultfile.IsEncrypted(text) {
		return parse(File{path, text})
	}
	if text, err = v.decrypt(text); err != nil {
		return problem.In(path, "the file %w", err)
	}
	v.files[path] = true
	if err = parse(File{path, text}); err == nil {
		return nil
	}
	// The parser's own words may quote the text.
	at := problem.Pos{File: path}
	if e, ok := errors.AsType[*problem.Error](err); ok && e.Pos.File == path {
		at = e.Pos
	}
	return at.Errorf("the decrypted text cannot be read").Hint("correct it with `ansible-vault edit %s`", path)
}

// adopt lets the variables' inline secrets be decrypted, and remembers the values that came from an encrypted file.
func (v *Vault) adopt(vars *Vars) {
	for name, written := range vars.byName {
		isDecrypted := v.files[written.pos.File] && name != "inventory_file" && name != "inventory_dir"
		written.value, _ = mapLeaves(written.value, func(leaf any) (any, error) {
			switch leaf := leaf.(type) {
			case secret:
				leaf.decrypt = func() (string, error) { return v.decryptInline(leaf.text) }
				return leaf, nil
			case template:
				if isDecrypted {
					v.remember(leaf.text)
				}
			default:
				if isDecrypted {
					v.remember(jinja.Str(leaf))
				}
			}
			return leaf, nil
		})
		vars.byName[name] = written
	}
}

func (v *Vault) decryptInline(text string) (string, error) {
	return v.inline.Get(text, func() (string, error) {
		plain, err := v.decrypt(text)
		if err == nil {
			v.remember(plain)
		}
		return plain, err
	})
}

func (v *Vault) remember(value string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if !v.decrypted[value] {
		v.decrypted[value] = true
		v.secrets = append(v.secrets, redact.OfValue(value, "a value from Ansible Vault")...)
	}
}

// IsUsed reports whether a value has been decrypted so far. v may be nil.
func (v *Vault) IsUsed() bool {
	if v == nil {
		return false
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	return len(v.decrypted) > 0
}

// Mask replaces the values that have been decrypted so far by stars. v may be nil.
func (v *Vault) Mask(text string) string {
	if v == nil {
		return text
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.secrets.Mask(text)
}

// MaskError is Mask for an error and its hint.
func (v *Vault) MaskError(err error) error {
	if err == nil || !v.IsUsed() {
		return err
	}
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		masked := slices.Clone(joined.Unwrap())
		for i := range masked {
			masked[i] = v.MaskError(masked[i])
		}
		return errors.Join(masked...)
	}
	hint := problem.HintOf(err)
	masked := problem.New("%s", v.Mask(err.Error())).Hint("%s", v.Mask(hint))
	if masked.Error() == err.Error() && masked.Next == hint {
		return err
	}
	masked.Usage = problem.IsUsage(err)
	return masked
}
