package pki

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/textfile"
	"github.com/caasrel/caasrel/pipeline/internal/render/ansible/vaultfile"
)

const (
	public fs.FileMode = 0o644
	secret fs.FileMode = 0o600
)

type file struct {
	name string
	data []byte
	mode fs.FileMode
}

// tree decides every file from what dir holds, before any is written. Its first
// error sticks, and makes later calls do nothing.
type tree struct {
	dir string
	now time.Time
	// groups has the .gitignore, the files of the whole cluster, and those of the hosts. Each is on the disk before the next.
	groups [][]file
	// keys are those that all hosts trust, and made names the ones that dir lacked.
	keys fingerprints
	made []string
	err  error
}

func (t *tree) path(name string) string { return filepath.Join(t.dir, name) }

func (t *tree) beginGroup() { t.groups = append(t.groups, nil) }

func (t *tree) add(name string, data []byte, mode fs.FileMode) {
	last := len(t.groups) - 1
	t.groups[last] = append(t.groups[last], file{name, data, mode})
}

// read returns nil for a file that is not there. It undoes the line ends that a copy through Windows gives.
func (t *tree) read(name string) []byte {
	data, err := safefile.Read(t.path(name))
	if t.err == nil && err != nil && isLink(t.path(name)) {
		// It may lead to a key on a disk that is not mounted.
		t.err = problem.In(t.path(name), "is a link to no file that can be read").Hint("restore what it points to, or remove it")
	}
	if t.err == nil && err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.err = problem.In(t.path(name), "cannot be read: %w", errors.Unwrap(err)).Hint("run as the folder's owner, or choose another folder")
	}
	if data == nil {
		return nil
	}
	text := textfile.Clean(data)
	if t.err == nil && vaultfile.IsEncrypted(text) {
		t.err = problem.In(t.path(name), "is encrypted with Ansible Vault, so nothing was written").
			Hint("run `ansible-vault decrypt` on each such file; to share the folder, encrypt an archive of it, and keep that outside it")
	}
	return []byte(text)
}

// trust notes a key that all hosts trust, by its public half in DER.
func (t *tree) trust(name string, der []byte, isNew bool) {
	t.keys[name] = fmt.Sprintf("sha256:%x", sha256.Sum256(der))
	if isNew {
		t.made = append(t.made, name)
	}
}

// certificate adds base.pem and base-key.pem.
func (t *tree) certificate(base string, id identity, ca *authority) pair {
	old := pair{t.read(base + ".pem"), t.read(base + "-key.pem")}
	var p pair
	if t.err == nil {
		p, t.err = issue(old, t.path(base+"-key.pem"), id, ca, t.now)
	}
	t.guard(base+".pem", old.cert, p.cert)
	t.add(base+"-key.pem", p.key, secret)
	t.add(base+".pem", p.cert, public)
	return p
}

func (t *tree) authority(name string) *authority {
	base := "ca/" + name
	cert := t.read(base + ".pem")
	key := t.read(base + "-key.pem")
	if _, err := tls.X509KeyPair(cert, key); t.err == nil && cert != nil && err != nil {
		t.err = problem.In(t.path(base+"-key.pem"), "is missing, damaged or not the key of %s.pem", name).
			Hint("restore both files from a backup; removing both makes a new authority, which running hosts do not trust")
	}
	ca := &authority{pair: t.certificate(base, identity{user: name}, nil), isNew: key == nil}
	if t.err == nil {
		var loaded tls.Certificate
		loaded, t.err = tls.X509KeyPair(ca.cert, ca.key)
		ca.parsed = loaded.Leaf
		ca.signer = loaded.PrivateKey
	}
	if t.err == nil {
		t.trust(name, ca.parsed.RawSubjectPublicKeyInfo, ca.isNew)
	}
	return ca
}

// accountKey adds the key that signs service account tokens, and returns it with its public half.
func (t *tree) accountKey() (private, publicHalf []byte) {
	old := t.read(accountKeyFile)
	if t.err != nil {
		return nil, nil
	}
	key, private, err := keepKey(old, t.path(accountKeyFile))
	t.err = err
	if err != nil {
		return nil, nil
	}
	der, err := x509.MarshalPKIXPublicKey(key.Public())
	t.err = err
	t.trust(accountKeyName, der, old == nil)
	t.add(accountKeyFile, private, secret)
	return private, encode("PUBLIC KEY", der)
}

func (t *tree) kubeconfig(name, server string, id identity, ca *authority, others ...entrance) login {
	old := t.readKubeconfig(name)
	if t.err == nil && old.key != nil && ca.isNew {
		t.err = problem.In(t.path(name), "belongs to an authority that %s lacks, so nothing was written", t.path("ca")).
			Hint("put that authority's files back; for a new cluster, name another folder with `caasrel pki --out`")
	}
	var p pair
	if t.err == nil {
		p, t.err = issue(old, t.path(name), id, ca, t.now)
	}
	t.guard(name, old.cert, p.cert)
	l := login{p, id.user, ca.cert}
	t.add(name, l.kubeconfig(server, others...), secret)
	return l
}

func (t *tree) readKubeconfig(name string) (p pair) {
	if data := t.read(name); t.err == nil && data != nil {
		p, t.err = parseKubeconfig(t.path(name), data)
	}
	return p
}

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}
