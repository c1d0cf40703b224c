package rootlock

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/redact"
	"github.com/caasrel/caasrel/internal/sandbox"
	"github.com/caasrel/caasrel/pipeline/internal/pack/buildroot"
	"github.com/caasrel/caasrel/spec"
	"github.com/caasrel/caasrel/spec/script"
	"github.com/caasrel/caasrel/spec/workspace"
)

// repos are the configuration's repositories as dnf sees them: through the mirrors, and with local files mounted.
type repos struct {
	buildroot.Repos
	moved []move
}

// move says that dnf sees under one prefix what the configuration has under another.
type move struct{ seen, origin string }

// origins turns dnf's URLs back into the configuration's, with no login.
func (r repos) origins(locations []string) (addresses []string) {
	for _, location := range locations {
		address := redact.WithoutUser(location)
		for _, m := range r.moved {
			if rest, ok := strings.CutPrefix(address, m.seen+"/"); ok {
				address = m.origin + "/" + rest
				break
			}
		}
		addresses = append(addresses, address)
	}
	return addresses
}

var (
	// These of dnf's keys hold URLs, and these paths.
	urlKeys  = []string{"baseurl", "gpgkey"}
	pathKeys = []string{"sslcacert", "sslclientcert", "sslclientkey"}
	repoWord = regexp.MustCompile(`^[\w.:-]+$`)
)

func (l *Locker) reposOf(root workspace.BuildRoot, arch spec.Arch) (r repos, err error) {
	r.Network = !l.Sources.Client.Offline
	r.Env = script.Proxies(l.Env)
	for _, entry := range l.Env {
		if strings.HasPrefix(entry, "DNF_VAR_") {
			r.Env = append(r.Env, entry)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(root.Repos)) {
		keys := root.Repos[id]
		// With no address, the entry changes one of the image's own repositories.
		isNew := keys["baseurl"]+keys["metalink"]+keys["mirrorlist"] != ""
		if isNew {
			r.File += fmt.Sprintf("[caasrel-%s]\nname=%[1]s\ngpgcheck=1\nskip_if_unavailable=0\n", id)
		}
		for _, key := range slices.Sorted(maps.Keys(keys)) {
			if !repoWord.MatchString(id) || !repoWord.MatchString(key) {
				return r, root.Pos.Errorf("dnf has no key %q for a repository %q", key, id).Hint("use letters, digits and . _ : - in both")
			}
			value, err := l.seenValue(&r, root, arch, key, keys[key])
			if err != nil {
				return r, err
			}
			if isNew {
				r.File += key + "=" + value + "\n" // The last line for a key counts.
			} else {
				r.Options = append(r.Options, "--setopt="+id+"."+key+"="+value)
			}
		}
	}
	return r, nil
}

func (l *Locker) seenValue(r *repos, root workspace.BuildRoot, arch spec.Arch, key, value string) (string, error) {
	words := strings.Fields(value)
	if !slices.Contains(urlKeys, key) && !slices.Contains(pathKeys, key) {
		return strings.Join(words, " "), nil
	}
	for i, word := range words {
		word = strings.NewReplacer("$basearch", arch.RPM, "${basearch}", arch.RPM).Replace(word)
		if key == "baseurl" && !workspace.IsURL(word) {
			return "", root.Pos.Errorf("the baseurl %s is no URL", word).Hint("write file:///PATH; or give a URL, and map it to a folder under `mirrors`")
		}
		// Only dnf knows its other variables, so what follows the first one stays as it is.
		fixed := strings.TrimSuffix(word, "/")
		if variable := strings.IndexByte(word, '$'); variable >= 0 {
			fixed = word[:max(0, strings.LastIndexByte(word[:variable], '/'))]
		}
		seen, path := "", l.Sources.Workspace.Path(fixed)
		if workspace.IsURL(word) {
			seen, path = l.Sources.Mirrored(fixed)
		}
		if seen == "" {
			if _, err := os.Stat(path); err != nil {
				return "", root.Pos.Errorf("%s, the %s of a repository, does not exist", path, key).Hint("correct the path, which starts at the workspace")
			}
			seen = fmt.Sprint("/caasrel-repos/", len(r.Mounts))
			r.Mounts = append(r.Mounts, sandbox.Mount{Path: path, At: seen, Access: sandbox.Read})
			if slices.Contains(urlKeys, key) {
				seen = "file://" + seen
			}
		}
		if key == "baseurl" {
			r.moved = append(r.moved, move{redact.WithoutUser(seen), redact.WithoutUser(fixed)})
		}
		words[i] = seen + word[len(fixed):]
	}
	return strings.Join(words, " "), nil
}
