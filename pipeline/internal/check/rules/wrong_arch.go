package rules

import (
	"fmt"

	"github.com/caasrel/caasrel/internal/problem"
)

// WrongArch is a program in an image for another processor.
type WrongArch struct {
	Image, Path string
	// Arch is the program's, and ImageArch the image's.
	Arch, ImageArch string
	Pos             problem.Pos
}

func wrongArchPrograms(p *pass) {
	for _, f := range p.WrongArch {
		p.add(f.Pos, nil, Finding{
			Message:     fmt.Sprintf("%s is a program for %s, in the image %s for %s", f.Path, f.Arch, f.Image, f.ImageArch),
			Consequence: `a container that starts it fails with "exec format error"`,
			Fix:         "choose the file by %{goarch}, or build it with GOARCH=%{goarch}",
		})
	}
}
