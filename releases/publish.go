package releases

import (
	"bytes"
	"context"
	"path/filepath"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/images/cache"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/safefile"
	"github.com/caasrel/caasrel/releases/keys/pgp"
)

// Destination is where a release is published, and what signs it there.
type Destination struct {
	// History has the registry and the output folder. The folder gets the files,
	// and the images too if the record names no registry.
	*History
	// ReadOnly leaves the registry as it is. Versions are still compared with it.
	ReadOnly bool
	// Repo makes the folder's RPMs a yum repository.
	Repo bool
	// NoSign allows a repository of unsigned RPMs.
	NoSign bool
	// Named saves the record in NamedDir too.
	Named bool
	// Partial lets joined parts take a name although they are not the whole release.
	Partial bool
	// Overwrite lets a registry's tags move.
	Overwrite bool
	// Key signs all that it has not signed yet. Either key may be nil.
	Key    *images.Key
	RPMKey *pgp.Key
	// Bundles writes sigstore bundles too, for the images and the record.
	Bundles bool
	// Trusted are the keys whose signatures vouch for an image that is copied.
	Trusted []*images.PublicKey
	// Revoked are keys that must not have signed any version in the release.
	Revoked Revoked
	// RemoteCache, if set, has the cache entries that the build added. A new release pushes them to the registry.
	RemoteCache *cache.Remote
	// Holder, if set, has the folders that the caller has locked. Dir may be one of them.
	Holder *safefile.Holder
	// JudgeUpgrade, if set, may refuse a named release for the step from the one before it.
	JudgeUpgrade func(context.Context, *Record) error
	// JudgeJoined, if set, may refuse what Merge has put together.
	JudgeJoined func(context.Context, *Draft) error
	// Pushed, if set, is told how many images were new to the registry.
	Pushed func(images int)
}

func (to Destination) pushes() bool { return to.Registry != nil && !to.ReadOnly }

func (to Destination) namedPath(record *Record) string {
	if !to.Named {
		return ""
	}
	return filepath.Join(to.NamedDir, record.Name+".json")
}

// Publish puts a release in its destination, and returns the record that is
// there now. It fails with Conflicts if a name already stands for other content.
//
// Every name is checked, and every file is written under a temporary name, before
// the first push. So a refused release changes nothing. The record comes last.
func Publish(ctx context.Context, draft Draft, to Destination) (*Record, error) {
	to.init()
	if err := draft.Record.refuseDuplicateNames(); err != nil {
		return nil, err
	}
	if err := to.refuseRevoked(ctx, draft.Record); err != nil {
		return nil, err
	}
	var free freeNames
	err := to.restoreRecords(ctx, &draft, func() (err error) {
		free, err = to.checkRegistry(ctx, draft.Record)
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := to.refuseWithdrawn(ctx, draft.Record); err != nil {
		return nil, err
	}
	if to.JudgeUpgrade != nil && draft.Record.Name != "" {
		if err := to.JudgeUpgrade(ctx, draft.Record); err != nil {
			return nil, err
		}
	}
	unlock, err := to.enterFolder(ctx, draft.Record)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if err := to.refusePartlySigned(draft.Record); err != nil {
		return nil, err
	}
	if err := to.refuseUnmanaged(ctx, &draft); err != nil {
		return nil, err
	}
	if err := to.signRecord(ctx, &draft); err != nil {
		return nil, err
	}
	if to.Bundles && to.Key != nil {
		if err := draft.addSigstoreBundle(to.Key.PublicKey); err != nil {
			return nil, err
		}
	}
	absent := absentOutput(to.Dir, &draft)
	staged, err := to.stage(ctx, &draft)
	defer staged.discard()
	if err != nil {
		return nil, err
	}
	if err := to.addYumIndex(ctx, &draft, staged); err != nil {
		return nil, err
	}
	repos, err := to.planRepos(ctx, &draft, staged)
	if err != nil {
		return nil, err
	}
	if to.pushes() {
		if err := to.pushRelease(ctx, &draft, free); err != nil {
			return nil, to.listRepositories(ctx, draft.Record, err)
		}
		if to.Pushed != nil {
			to.Pushed(len(free.untagged))
		}
	}
	if to.Dir == "" {
		return draft.Record, nil
	}
	defer excludeAdded(ctx, to.Dir, absent)
	return draft.Record, to.fill(ctx, &draft, staged, repos)
}

// signRecord signs the record. If its name is published with a record that differs
// only in the commit and in what it lacks, it takes that one, so that building again changes nothing.
func (to Destination) signRecord(ctx context.Context, draft *Draft) error {
	var earlier []*Release
	if to.pushes() && draft.Record.Name != "" && !draft.Record.DryRun {
		entry, err := to.index.get(ctx, releaseTag(draft.Record.Name))
		if err != nil {
			return err
		}
		if entry != nil && entry.release != nil {
			earlier = append(earlier, entry.release)
		}
	}
	if named, err := openFile(to.namedPath(draft.Record)); to.Named && err == nil {
		earlier = append(earlier, named)
	}
	for _, r := range earlier {
		ours := *draft.Record
		ours.Commit = r.Commit
		ours.Lacks = r.Lacks
		if to.Key != nil && bytes.Equal(ours.encode(), r.raw) && r.Trusted(to.Key.PublicKey) {
			draft.Record = &ours
			draft.signature = r.signature
			break
		}
	}
	if to.Key != nil || draft.signature != nil {
		if err := to.refuseUntrusted(earlier); err != nil {
			return err
		}
	}
	draft.warnOfOtherRecord(ctx, earlier)
	return draft.sign(to.Key, filepath.Join(to.Dir, RecordName))
}

// refuseUntrusted fails if the release's name would keep a record that will not verify, since a name is written once.
func (to Destination) refuseUntrusted(earlier []*Release) error {
	for _, r := range earlier {
		replaced := !r.inRegistry && r.signature == nil
		if replaced || to.trusts(r) {
			continue
		}
		where := r.Path
		if r.inRegistry {
			where = Scheme + to.Registry.Address() + ":" + r.Name
		}
		return problem.In(where, "the name is taken by a record that no trusted key has signed").
			Hint("build the release under another name; or, if an earlier key of yours signed that record, pass its cosign.pub as another --key")
	}
	return nil
}
