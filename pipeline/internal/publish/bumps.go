package publish

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/releases"
	"github.com/caasrel/caasrel/spec/rpm/rpmver"
	"github.com/caasrel/caasrel/spec/workspace"
)

// changelogOf joins the spec's changelog and the entries that stand in for it, the newest first.
func changelogOf(c *workspace.Component) (changelog []releases.Change) {
	for _, b := range c.Bumps {
		if b.Message == "" || b.Author == "" {
			continue
		}
		text := "- " + strings.ReplaceAll(strings.TrimSpace(b.Message), "\n", "\n- ")
		changelog = append(changelog, releases.Change{Date: b.Date, Author: b.Author + " - " + rpmver.WithDist(b.To, "").String(), Text: text})
	}
	standIns := len(changelog)
	for _, e := range c.Spec.Changelog.Entries {
		changelog = append(changelog, releases.Change{Date: e.Time.Format(time.DateOnly), Author: e.Author, Text: e.Text})
	}
	if standIns > 0 {
		slices.SortStableFunc(changelog, func(a, b releases.Change) int { return strings.Compare(b.Date, a.Date) })
	}
	return changelog
}

// fixesOf returns the advisories that the component's version, or an earlier one, has fixed.
func fixesOf(ctx context.Context, c *workspace.Component) (fixes []releases.Fix) {
	current := c.Spec.Main().EVR()
	current.Release = c.ReleaseTag().Text
	for _, b := range c.Bumps {
		if to := rpmver.WithDist(b.To, ""); len(b.Fixes) > 0 && to.Compare(current) > 0 {
			if !c.Counted || to.Version != current.Version {
				progress.Notef(ctx, "warning: %s: %s is at %s, below %s, so it does not count as fixing %s", b.Pos, c.Name, current, to, strings.Join(b.Fixes, ", "))
				continue
			}
			// Commits that are squashed after a bump lower a release that counts them.
			b.To = current.String()
			b.From = ""
		}
		for _, id := range b.Fixes {
			fixes = append(fixes, releases.Fix{ID: id, Version: b.To, Replaces: b.From, Date: b.Date, Text: b.Message, Packages: b.Packages})
		}
	}
	return fixes
}
