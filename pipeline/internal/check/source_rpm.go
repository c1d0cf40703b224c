package check

import (
	"bytes"
	"context"
	"slices"

	"github.com/caasrel/caasrel/pipeline/internal/pack"
	"github.com/caasrel/caasrel/pipeline/internal/render"
)

// addSourceRPM has a source RPM's files searched for secrets. No host installs
// them, so its listing serves no workspace, and no other rule sees it.
func (c *Contents) addSourceRPM(build *pack.Build) {
	source := build.SourceRPM
	if source == nil || slices.ContainsFunc(c.listings, func(l *listing) bool { return l.name == source.FileName() }) {
		return
	}
	read := func(_ context.Context, l *listing) error {
		for _, in := range source.Inputs {
			if !in.Mode.IsRegular() || in.File.Size > render.MaxText {
				continue
			}
			data, err := in.File.Bytes()
			if err != nil {
				return err
			}
			if err := l.add(in.Name, bytes.NewReader(data)); err != nil {
				return err
			}
		}
		return nil
	}
	c.listings = append(c.listings, &listing{component: build.Component, name: source.FileName(), read: read})
}
