package unpack

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/sassoftware/go-rpmutils"
	"github.com/sassoftware/go-rpmutils/cpio"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/releases/sbom"
	"github.com/caasrel/caasrel/spec/rpm/filecaps"
)

func (c *collector) readRPM(ctx context.Context, r *io.SectionReader, pkg *Contents) (err error) {
	// rpmutils trusts that a header's lists of files agree in length.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("its header is damaged: %v", cause)
		}
	}()
	rpm, err := rpmutils.ReadRpm(bufio.NewReader(r))
	if err != nil {
		return err
	}
	if pkg.Package = sbom.DescribeRPM(rpm.Header); pkg.Source == "" {
		return problem.New("it is a source RPM").Hint("give the package that was built from it")
	}
	files, err := rpm.Header.GetFiles()
	if err != nil {
		return err
	}
	span := rpm.Header.GetRange()
	main := make([]byte, span.End-span.Start)
	if _, err := r.ReadAt(main, int64(span.Start)); err != nil {
		return err
	}
	pkg.Header = installedHeader(rpm.Header, main, len(files))
	texts, _ := rpm.Header.GetStrings(rpmutils.FILECAPS) // Most packages lack the tag.
	caps := map[string]string{}
	for i, text := range texts {
		caps[files[i].Name()] = text
	}
	payload, err := rpm.PayloadReaderExtended()
	if err != nil {
		return err
	}
	// Of a group of hard links, the last has the content.
	type inode struct{ device, number int }
	holders := map[inode]string{}
	wanted := 0
	for _, f := range files {
		if f.Flags()&rpmutils.RPMFILE_GHOST != 0 {
			pkg.Ghosts = append(pkg.Ghosts, f.Name())
			continue
		}
		if f.Flags()&rpmutils.RPMFILE_NOREPLACE != 0 {
			pkg.Configs = append(pkg.Configs, f.Name())
		}
		holders[inode{f.Device(), f.Inode()}] = "." + f.Name()
		wanted++
	}
	for {
		f, err := payload.Next()
		if errors.Is(err, io.EOF) && c.seen >= wanted {
			return nil
		}
		if err != nil {
			return fmt.Errorf("its files are damaged or cut short: %w", err)
		}
		e, err := rpmEntry(f, caps[f.Name()])
		if err != nil {
			return err
		}
		size := f.Size()
		if payload.IsLink() {
			e.Hard = true
			e.Link = holders[inode{f.Device(), f.Inode()}]
			size = 0
		}
		if err := c.count(ctx, size); err != nil {
			return err
		}
		if err := c.add(e, size, payload); err != nil {
			return err
		}
	}
}

func rpmEntry(f rpmutils.FileInfo, caps string) (e Entry, err error) {
	e = Entry{Name: "." + f.Name(), Mode: int64(f.Mode() & 0o7777)}
	if f.UserName() != "root" {
		e.User = f.UserName()
	}
	if f.GroupName() != "root" {
		e.Group = f.GroupName()
	}
	switch f.Mode() &^ 0o7777 {
	case cpio.S_ISDIR:
		e.Dir = true
	case cpio.S_ISLNK:
		e.Link = f.Linkname()
	case cpio.S_ISREG:
		e.Capabilities, err = filecaps.Parse(caps)
	default:
		err = unsupported(f.Name())
	}
	return e, err
}
