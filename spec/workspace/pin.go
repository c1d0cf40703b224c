package workspace

import (
	"github.com/caasrel/caasrel/spec/internal/overlay"
	"github.com/caasrel/caasrel/spec/internal/pin"
)

// CheckPins returns an error for each pin of c that is lost or has drifted.
func (w *Workspace) CheckPins(c *Component) []error {
	var errs []error
	for _, p := range c.Manifest.Pins {
		if err := w.checkPin(c, p); err != nil {
			errs = append(errs, err)
		}
	}
	return errs
}

func (w *Workspace) checkPin(c *Component, p Pin) error {
	path := c.Path(p.File)
	data, err := overlay.Read(w.Options.Spec.Overlay, path)
	if err != nil {
		return p.Pos.Errorf("the pinned file %s", err.Error()).Hint("correct the path, or remove the pin")
	}
	subject := pin.Subject{Name: c.Name, Version: c.Upstream.Text, Release: c.Release.Text, Tag: c.Tag}
	_, err = pin.Find(pin.Pin{Pos: p.Pos, Path: path, Match: p.Match}, subject, data)
	return err
}
