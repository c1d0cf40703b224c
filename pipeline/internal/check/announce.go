package check

import (
	"context"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/pipeline/internal/check/rules"
)

// Announce shows the findings that stop no build.
func Announce(ctx context.Context, report rules.Report) {
	for _, f := range report.Findings {
		at := problem.Pos{File: f.File, Line: f.Line}
		if f.Waived != "" {
			progress.Notef(ctx, "waived: %s: [%s] %s (%s)", at, f.Rule, f.Message, f.Waived)
		} else if f.Severity != rules.Error {
			progress.Notef(ctx, "warning: %s: [%s] %s", at, f.Rule, f.Message)
		}
	}
}
