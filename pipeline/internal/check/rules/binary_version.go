package rules

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"

	"github.com/Masterminds/semver/v3"

	"github.com/caasrel/caasrel/internal/problem"
)

var statedVersion = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^(?:Kubernetes |etcd Version: |Client Version: (?:.*GitVersion:")?)v?(\d+\.\d+\.\d+)`)
})

// NoProgramError says why a shipped file starts on no machine.
type NoProgramError string

func (e NoProgramError) Error() string { return "it " + string(e) }

// binaryVersions compares only the three numbers, as vendors add suffixes of their own.
func binaryVersions(p *pass) {
	if p.Accepts == nil {
		return
	}
	var first []Version
	for _, v := range p.Binaries {
		if !slices.ContainsFunc(first, func(other Version) bool { return other.Program == v.Program }) {
			first = append(first, v)
		}
	}
	// The programs are asked at once.
	answers := make([]string, len(first))
	failures := make([]error, len(first))
	var wg sync.WaitGroup
	for i, v := range first {
		args := []string{"--version"}
		if v.Program == "kubectl" {
			args = []string{"version", "--client"}
		}
		wg.Go(func() { answers[i], failures[i] = p.Accepts(p.ctx, v.Program, args...) })
	}
	wg.Wait()
	for i, v := range first {
		err := failures[i]
		stated := statedVersion().FindStringSubmatch(answers[i])
		wanted, unreadable := semver.NewVersion(v.Version)
		defect, isBroken := errors.AsType[NoProgramError](err)
		switch {
		case isBroken:
			p.add(v.Pos, nil, Finding{
				Message:     v.Program + " " + string(defect),
				Consequence: "it starts on no host",
				Fix:         "mend the source, base image or mirror that it comes from, and run `caasrel lock --update`",
			})
		case err != nil:
			p.skip(problem.Pos{}, "%s could not be asked for its version: %v", v.Program, err)
		case stated == nil || stated[1] == "0.0.0":
			p.skip(problem.Pos{}, "%s does not state its version", v.Program)
		case unreadable != nil:
			p.skip(v.Pos, "%s's version %q cannot be compared", v.Program, v.Version)
		case stated[1] != fmt.Sprintf("%d.%d.%d", wanted.Major(), wanted.Minor(), wanted.Patch()):
			p.add(v.Pos, nil, Finding{
				Message:     fmt.Sprintf("%s says that it is %s, but it ships as %s", v.Program, stated[1], v.Version),
				Consequence: "hosts would run another version than the release names",
				Fix:         "mend the source, base image or mirror that it comes from, and run `caasrel lock`",
			})
		}
	}
}
