package workspace

import (
	"regexp"
	"strings"
	"time"

	"github.com/caasrel/caasrel/spec"
)

// AdvisoryWaiver lets an advisory pass a scan for a time.
type AdvisoryWaiver struct {
	Pos    spec.Pos
	ID     string `yaml:"id,required" doc:"The advisory's id, or any of its aliases."`
	Reason string `yaml:"reason,required" doc:"Why the releases are not affected."`
	Until  string `yaml:"until,required" doc:"The last day on which the waiver holds, in UTC, as YYYY-MM-DD."`
}

// HasEnded reports whether the waiver's last day is over.
func (w AdvisoryWaiver) HasEnded(now time.Time) bool {
	return now.UTC().Format(time.DateOnly) > w.Until
}

var advisoryID = regexp.MustCompile(`^[A-Za-z][\w.]*-[\w.:-]+$`)

func (w *AdvisoryWaiver) check() error {
	w.ID, w.Reason, w.Until = strings.TrimSpace(w.ID), strings.TrimSpace(w.Reason), strings.TrimSpace(w.Until)
	if !advisoryID.MatchString(w.ID) {
		return w.Pos.Errorf("%q is no advisory's id", w.ID).Hint("write one id, such as CVE-2027-1234, for each waiver")
	}
	if w.Reason == "" {
		return w.Pos.Errorf("the waiver of %s has no reason", w.ID).Hint("say under `reason` why the releases are not affected")
	}
	if _, err := time.Parse(time.DateOnly, w.Until); err != nil {
		return w.Pos.Errorf("the waiver of %s lasts until %q, which is no date", w.ID, w.Until).Hint("write it as YYYY-MM-DD")
	}
	return nil
}
