package pipeline

import (
	"github.com/caasrel/caasrel/pipeline/internal/check/rules"
	"github.com/caasrel/caasrel/pipeline/internal/read/changes"
	"github.com/caasrel/caasrel/pipeline/internal/read/sources"
	"github.com/caasrel/caasrel/pipeline/internal/render/ansible"
	"github.com/caasrel/caasrel/pipeline/internal/render/deploy"
)

// The command line reaches the stages through these names.
type (
	Report  = rules.Report
	Site    = deploy.Site
	State   = changes.State
	Change  = changes.Change
	Changes = changes.Report
	Fetcher = sources.Fetcher
)

// The states that the command line leaves unsaid.
const (
	Unchanged = changes.Unchanged
	Unknown   = changes.Unknown
)

// The stages' functions that the command line calls.
var (
	Since         = changes.Since
	ReadLock      = sources.ReadLock
	ErrNoUpstream = sources.ErrNoUpstream
	Vaults        = ansible.Vaults
	ParseExtra    = ansible.ParseExtra
	LoadInventory = ansible.LoadInventory
)
