package pipeline

import (
	"github.com/caasrel/caasrel/pipeline/internal/read"
	"github.com/caasrel/caasrel/spec/workspace"
)

// Mask returns a function that takes a workspace's secrets out of a text: the values
// of passEnv, and the passwords and tokens of its URLs. Use it on what you show.
func Mask(w *workspace.Workspace) func(string) string { return read.Secrets(w).Mask }
