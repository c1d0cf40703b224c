package releases

import (
	"context"
	"path/filepath"

	"github.com/caasrel/caasrel/releases/internal/yum"
)

func (to Destination) writeIndex(ctx context.Context, draft *Draft) error {
	if draft.index != nil {
		return installIndex(ctx, draft, to.Dir)
	}
	if !to.Repo {
		return nil
	}
	for _, dir := range draft.Record.RPMDirs() {
		if err := yum.Index(ctx, filepath.Join(to.Dir, dir), to.hash, to.RPMKey); err != nil {
			return err
		}
	}
	return nil
}
