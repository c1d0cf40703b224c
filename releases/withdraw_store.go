package releases

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/internal/store"
	"github.com/caasrel/caasrel/internal/textfile"
)

// The notices of a name have numbered tags, from 1. So no tag ever moves, a stranger's notice only
// takes up a number, and a login that may not list tags still finds them.
const (
	noticePrefix = "withdrawn_"
	// noticeAnnotation has the whole notice, so that no clean-up of blobs can take it.
	noticeAnnotation = "caasrel.withdrawal"
	// noticesDir is a folder beside the record.
	noticesDir = "withdrawals"
)

func noticeTag(name string, number int) string {
	return tagFor(noticePrefix+strconv.Itoa(number)+"_", name)
}

// noticeNumbers returns, in order, the numbers that a name's notices have among some tags.
func noticeNumbers(tags []string, name string) (numbers []int) {
	for _, tag := range tags {
		rest, isNotice := strings.CutPrefix(tag, noticePrefix)
		if !isNotice {
			continue
		}
		digits, _, _ := strings.Cut(rest, "_")
		if number, err := strconv.Atoi(digits); err == nil && tag == noticeTag(name, number) {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers
}

// noticesInRegistry returns a name's notices. With an error, it returns those that it could read.
func noticesInRegistry(ctx context.Context, registry *images.Store, name string) (notices, error) {
	tags, err := indexTags(ctx, registry)
	if errors.Is(err, images.ErrDenied) {
		return probeNotices(ctx, registry, name)
	}
	if err != nil {
		return nil, err
	}
	return listedNotices(ctx, registry, name, tags)
}

// listedNotices reads the notices among the registry's tags, even if one in between was deleted.
func listedNotices(ctx context.Context, registry *images.Store, name string, tags []string) (all notices, err error) {
	for _, number := range noticeNumbers(tags, name) {
		_, unread := all.addTag(ctx, registry, noticeTag(name, number))
		err = errors.Join(err, unread)
	}
	return all, err
}

// probeNotices reads up to the first free number. That is one request, unless the name has a notice.
func probeNotices(ctx context.Context, registry *images.Store, name string) (all notices, err error) {
	for number, exists := 1, true; exists && err == nil; number++ {
		exists, err = all.addTag(ctx, registry, noticeTag(name, number))
	}
	return all, err
}

func (all *notices) addTag(ctx context.Context, registry *images.Store, tag string) (exists bool, err error) {
	artifact, annotations, err := registry.Peek(ctx, IndexRepository, tag)
	if artifact == nil || err != nil {
		return false, err
	}
	all.add(ctx, registry.Reference(IndexRepository, tag), annotations[noticeAnnotation])
	return true, nil
}

func (all *notices) add(ctx context.Context, where, text string) {
	n, err := decodeNotice([]byte(text))
	if err != nil {
		progress.Notef(ctx, "warning: %s does not count: %v", where, err)
		return
	}
	*all = append(*all, keptNotice{n, where})
}

// noticesBeside returns the notices, of any name, that are kept beside the records in some folders.
func noticesBeside(ctx context.Context, dirs ...string) (all notices, err error) {
	for _, dir := range sortedSet(dirs) {
		if dir == "" {
			continue
		}
		entries, err := os.ReadDir(filepath.Join(dir, noticesDir))
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return all, err
		}
		for _, e := range entries {
			if e.IsDir() || filepath.Ext(e.Name()) != ".json" || safefile.IsTemp(e.Name()) {
				continue
			}
			path := filepath.Join(dir, noticesDir, e.Name())
			data, err := textfile.ReadRaw(path)
			if err != nil {
				return all, err
			}
			all.add(ctx, path, textfile.Clean(data))
		}
	}
	return all, nil
}

// saveIn writes the notice beside the records in a folder, and returns its path.
func (n notice) saveIn(dir string) (string, error) {
	file := tagFor(noticePrefix, n.Name) + "_" + store.Hex(store.Digest(n.encode()))[:16] + ".json"
	path := filepath.Join(dir, noticesDir, file)
	return path, safefile.WriteSynced(path, n.encode(), 0o644)
}

// push gives the notice the next free number, unless the registry has it, and returns its reference.
func (n notice) push(ctx context.Context, registry *images.Store, signer images.Signer) (string, error) {
	known, _ := noticesInRegistry(ctx, registry, n.Name) // A second copy does no harm.
	if i := slices.IndexFunc(known, func(other keptNotice) bool { return other.notice == n }); i >= 0 {
		return known[i].where, nil
	}
	artifact, err := n.artifact()
	if err != nil {
		return "", err
	}
	if err := registry.PutArtifact(ctx, IndexRepository, artifact, signer); err != nil {
		return "", err
	}
	tags, _ := indexTags(ctx, registry) // Without the list, each number is tried.
	taken := noticeNumbers(tags, n.Name)
	for number := 1; ; number++ {
		if slices.Contains(taken, number) {
			continue
		}
		tag := noticeTag(n.Name, number)
		refused := registry.Tag(ctx, IndexRepository, tag, artifact)
		// Another job may have taken the number, before this one or just after it.
		switch current, err := registry.Resolve(ctx, IndexRepository, tag); {
		case current == artifact.Digest():
			return registry.Reference(IndexRepository, tag), nil
		case current == "" && refused != nil:
			return "", refused
		case err != nil:
			return "", err
		case current == "":
			return "", fmt.Errorf("%s was written, and the registry does not have it", registry.Reference(IndexRepository, tag))
		}
	}
}

func (n notice) artifact() (*images.Artifact, error) {
	return oci.NewArtifact(nil, map[string]string{noticeAnnotation: string(n.encode())})
}
