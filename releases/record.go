package releases

import "github.com/caasrel/caasrel/internal/history"

// A record and its parts have the fields of release.json, which docs/releases.md describes.
type (
	// Record names everything in a release.
	Record = history.Record
	// Commit is the git commit that a release was built from.
	Commit = history.Commit
	// Component is one component's part of a release.
	Component = history.Component
	// RPM is a package.
	RPM = history.RPM
	// Image is an image or an index.
	Image = history.Image
	// Change is an entry of a changelog.
	Change = history.Change
	// File is a path with a digest and a size.
	File = history.File
)
