package releases

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/caasrel/caasrel/images"
)

// PrefetchNotices starts to ask whether a name is withdrawn, so that Publish need not wait for the answer.
func (h *History) PrefetchNotices(ctx context.Context, name string) {
	go h.storedNotices(ctx, name) //nolint:errcheck // Publish gets the error.
}

func (h *History) storedNotices(ctx context.Context, name string) (notices, error) {
	if h.Registry == nil {
		return nil, nil
	}
	return h.notices.Get(name, func() (notices, error) { return probeNotices(ctx, h.Registry, name) })
}

// refuseWithdrawn refuses to publish a release where it has been withdrawn.
func (to Destination) refuseWithdrawn(ctx context.Context, record *Record) error {
	if record.DryRun {
		return nil
	}
	inFolders, err := noticesBeside(ctx, to.Dir, cmp.Or(to.NamedDir, namedDirBeside(to.Dir)))
	stored, unread := to.storedNotices(ctx, record.Name)
	return append(inFolders, stored...).refusal(ctx, record, to.validKeys(), errors.Join(err, unread))
}

// refuseWithdrawnPart reads only the part's folders, since a merge may have no registry to ask.
func (to Destination) refuseWithdrawnPart(ctx context.Context, part *Release) error {
	found, unread := noticesBeside(ctx, part.approvalDirs()...)
	return found.refusal(ctx, part.Record, to.validKeys(), unread)
}

func (to Destination) validKeys() []*images.PublicKey {
	trust := Trust{Keys: slices.Clone(to.Trusted), Revoked: to.Revoked}
	if to.Key != nil {
		trust.Keys = append(trust.Keys, to.Key.PublicKey)
	}
	return trust.validKeys()
}

// isWithdrawn asks the registry nothing about a name that had no notice among the line's tags.
func (l *Line) isWithdrawn(ctx context.Context, name string, trusted []*images.PublicKey) (bool, error) {
	found, err := noticesBeside(ctx, l.history.Dir, l.history.NamedDir)
	if err != nil {
		return false, err
	}
	if len(noticeNumbers(l.listed, name)) > 0 {
		stored, err := l.history.storedNotices(ctx, name)
		if err != nil {
			return false, err
		}
		found = append(found, stored...)
	}
	if !slices.ContainsFunc(found, func(n keptNotice) bool { return n.Name == name }) {
		return false, nil
	}
	r, err := l.open(ctx, name)
	if r == nil {
		return false, err
	}
	return len(found.against(ctx, r.Record, trusted)) > 0, nil
}

// withoutWithdrawn returns the line as it is for a cluster that never took the withdrawn releases at its end.
func (l *Line) withoutWithdrawn(ctx context.Context, trusted []*images.PublicKey) (*Line, error) {
	if len(l.names) == 0 {
		return l, nil
	}
	last := l.names[0]
	if withdrawn, err := l.isWithdrawn(ctx, last, trusted); !withdrawn || err != nil {
		return l, err
	}
	rest := *l
	rest.released = slices.DeleteFunc(slices.Clone(l.released), func(name string) bool { return name == last })
	if isNumbered(last) {
		rest.names, rest.hotfixes = namesBefore(l.name, rest.released)
	} else {
		rest.names = l.names[1:]
	}
	return rest.withoutWithdrawn(ctx, trusted)
}
