package sbom

import (
	"errors"
	"os"
	"slices"

	"github.com/knqyf263/go-rpmdb/pkg/bdb"
)

var errDamagedPage = errors.New("a page of it is damaged")

// checkBerkeley refuses a Berkeley DB with broken links between pages. rpmdb follows them
// unchecked in a goroutine of its own, where it would loop, or panic beyond any recover.
func checkBerkeley(file string) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	const smallestPage, largestPage = 512, 1 << 16
	metadata, err := bdb.ParseHashMetadataPage(data[:min(len(data), smallestPage)])
	if err != nil {
		return err
	}
	size := int(metadata.PageSize)
	if size < smallestPage || size > largestPage || size&(size-1) != 0 {
		return errDamagedPage
	}
	count := min(len(data)/size, int(metadata.LastPageNo)+1)
	pages := berkeleyPages{slices.Collect(slices.Chunk(data[:count*size], size)), metadata.Swapped}
	for _, page := range pages.all {
		if !pages.valuesAreSound(page) {
			return errDamagedPage
		}
	}
	return nil
}

type berkeleyPages struct {
	all     [][]byte
	swapped bool
}

func (p berkeleyPages) valuesAreSound(page []byte) bool {
	header, err := bdb.ParseHashPage(page, p.swapped)
	if err != nil || header.PageType != bdb.HashPageType && header.PageType != bdb.HashUnsortedPageType {
		return err == nil
	}
	if bdb.PageHeaderSize+int(header.NumEntries)*bdb.HashIndexEntrySize >= len(page) {
		return false
	}
	offsets, err := bdb.HashPageValueIndexes(page, header.NumEntries, p.swapped)
	return err == nil && !slices.ContainsFunc(offsets, func(offset uint16) bool { return !p.valueIsSound(page, int(offset)) })
}

// valueIsSound follows a value through its overflow pages, to their end.
func (p berkeleyPages) valueIsSound(page []byte, offset int) bool {
	if offset >= len(page) || page[offset] != bdb.HashOffIndexPageType {
		return offset < len(page)
	}
	if offset+bdb.HashOffPageSize > len(page) {
		return false
	}
	value, err := bdb.ParseHashOffPageEntry(page[offset:offset+bdb.HashOffPageSize], p.swapped)
	if err != nil {
		return false
	}
	next := int(value.PageNo)
	for range p.all {
		if next == 0 || next >= len(p.all) {
			break
		}
		header, err := bdb.ParseHashPage(p.all[next], p.swapped)
		if err != nil || header.PageType != bdb.OverflowPageType || bdb.PageHeaderSize+int(header.FreeAreaOffset) > len(page) {
			return false
		}
		next = int(header.NextPageNo)
	}
	return next == 0
}
