package stock

import (
	"embed"
	"errors"
	"io/fs"
)

// released has the record of each release that wrote none into its workspaces.
//
//go:generate go run ./gen 841032d
//go:embed released/*.json
var released embed.FS

// addLegacy adds the stock files of those releases.
func (b baseline) addLegacy() error {
	names, _ := fs.Glob(released, "released/*.json")
	for _, name := range names {
		data, err := released.ReadFile(name)
		if err := errors.Join(err, b.add(name, data)); err != nil {
			return err
		}
	}
	return nil
}
