package pki

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/yamlfile"
)

const clustersHeader = `# Written by "caasrel pki". Commit it: it holds no secret, and keeps a clone
# that lacks the pki folder from making new authorities for these masters.
`

// hiddenPrefix starts the sum that stands for an address.
const hiddenPrefix = "hidden-"

// Clusters is the public list of the authorities that a workspace's clusters have.
type Clusters struct {
	Path string
	// AcceptNew lets masters that it lists get other authorities.
	AcceptNew bool
	// HidesAddresses has it list the cluster's masters by sums of their addresses.
	HidesAddresses bool
}

type clustersFile struct {
	Version  int      `yaml:"version"`
	Clusters []listed `yaml:"clusters"`
}

// listed is one cluster. It is known by its masters' addresses, since clusters often share host names.
type listed struct {
	// Folder is where its keys were first seen. Each user may keep them elsewhere.
	Folder  string       `yaml:"folder"`
	Masters []string     `yaml:"masters"`
	Keys    fingerprints `yaml:"keys"`
}

// Write is the package's Write for a cluster that must keep its authorities. It then lists the cluster.
func (l Clusters) Write(ctx context.Context, dir string, c Cluster) (Result, error) {
	file, err := l.read()
	if err != nil {
		return Result{}, err
	}
	var updated []listed
	result, err := write(ctx, dir, c, time.Now(), func(keys fingerprints, made []string) (err error) {
		updated, err = l.admit(file.Clusters, dir, c, keys, made)
		return err
	})
	if err != nil || slices.EqualFunc(updated, file.Clusters, listed.equal) {
		return result, err
	}
	if err = l.save(updated); err != nil {
		// The folder is right, and a workspace that cannot be written is not committed either.
		progress.Notef(ctx, "warning: a fresh clone will not know this cluster's authorities: %v", err)
		return result, nil
	}
	result.Listed = true
	return result, nil
}

func (a listed) equal(b listed) bool {
	return a.Folder == b.Folder && slices.Equal(a.Masters, b.Masters) && maps.Equal(a.Keys, b.Keys)
}

func (l Clusters) read() (file clustersFile, err error) {
	if _, err := os.Lstat(l.Path); errors.Is(err, fs.ErrNotExist) {
		return file, nil
	}
	if _, err := yamlfile.LoadVersioned(l.Path, &file); err != nil {
		return file, err
	}
	if len(file.Clusters) == 0 {
		return file, problem.In(l.Path, "lists no cluster").Hint("restore the file from git, or delete it if none of its clusters is left")
	}
	for i, cluster := range file.Clusters {
		if len(cluster.Masters) == 0 || len(cluster.Keys) == 0 {
			return file, problem.In(l.Path, "cluster %d lacks its masters or its keys", i+1).Hint("restore the file from git")
		}
	}
	return file, nil
}

func (l Clusters) save(clusters []listed) error {
	text := bytes.NewBufferString(clustersHeader)
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	if err := encoder.Encode(clustersFile{yamlfile.FormatVersion, clusters}); err != nil {
		return err
	}
	return safefile.WriteSynced(l.Path, text.Bytes(), public)
}

// admit returns the list with c in it, unless it has other keys for one of c's masters.
// made names the keys that dir lacked.
func (l Clusters) admit(clusters []listed, dir string, c Cluster, keys fingerprints, made []string) ([]listed, error) {
	own := listed{Folder: l.folderName(dir), Keys: keys}
	var spellings []string
	for _, h := range c.masters() {
		address := canonical(h.Address)
		hidden := hiddenPrefix + redact.Sum(address)
		spellings = append(spellings, address, hidden)
		if l.HidesAddresses {
			address = hidden
		}
		own.Masters = append(own.Masters, address)
	}
	sharesMaster := func(other listed) bool {
		return slices.ContainsFunc(other.Masters, func(master string) bool { return slices.Contains(spellings, canonical(master)) })
	}
	clusters = slices.Clone(clusters)
	for i, other := range clusters {
		if sharesMaster(other) && len(keys.differences(other.Keys)) == 0 {
			clusters[i].Masters = own.Masters
			return clusters, nil
		}
	}
	if i := slices.IndexFunc(clusters, sharesMaster); i >= 0 && !l.AcceptNew {
		return nil, l.refusal(clusters[i], dir, keys, made)
	}
	// A cluster of another folder stays, since two sites may use the same private addresses.
	clusters = slices.DeleteFunc(clusters, func(other listed) bool { return sharesMaster(other) && other.Folder == own.Folder })
	return append(clusters, own), nil
}

func (l Clusters) refusal(known listed, dir string, keys fingerprints, made []string) error {
	differences := keys.differences(known.Keys)
	fault := "lacks their keys"
	if slices.ContainsFunc(differences, func(name string) bool { return !slices.Contains(made, name) }) {
		fault = "holds other keys"
	}
	source := "get the folder from your team's shared copy, or copy /etc/kubernetes/ca from a master to " + filepath.Join(dir, "ca")
	if known.Folder != "" && known.Folder != l.folderName(dir) {
		source = "name their folder with --out (it was " + known.Folder + "), or " + source
	}
	return problem.In(l.Path, "these masters have authorities already, and %s %s (%s), so nothing was written", dir, fault, strings.Join(differences, ", ")).
		Hint("%s; only if this is a new cluster, pass --new-cluster", source)
}

// folderName is dir from the list's own folder. Of a folder outside, it is only the last name, which tells nothing of this machine.
func (l Clusters) folderName(dir string) string {
	if below, err := filepath.Rel(filepath.Dir(l.Path), dir); err == nil && filepath.IsLocal(below) {
		return below
	}
	return filepath.Base(dir)
}

func canonical(address string) string {
	if ip, err := netip.ParseAddr(address); err == nil {
		return ip.String()
	}
	return strings.ToLower(address)
}

// fingerprints has the SHA-256 of each public key that all hosts trust, by the name of its file in ca/.
type fingerprints map[string]string

// differences returns, sorted, the names for which other has another key.
func (f fingerprints) differences(other fingerprints) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f)), func(name string) bool { return strings.EqualFold(f[name], other[name]) })
}
