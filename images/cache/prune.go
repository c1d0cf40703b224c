package cache

import (
	"context"
	"regexp"
)

var pageTagForm = regexp.MustCompile(`^file_([0-9a-f]{64})_\d+$`)

// FileOf returns the digest of the file whose page a tag leads to, or "" for any other tag.
func FileOf(tag string) string {
	if match := pageTagForm.FindStringSubmatch(tag); match != nil {
		return "sha256:" + match[1]
	}
	return ""
}

// Made returns the digests of the blobs that a page's entries name. trusted is false unless a trusted key has signed the page.
func (r *Remote) Made(ctx context.Context, tag string) (blobs []string, trusted bool, err error) {
	found, err := r.page(ctx, tag)
	for _, e := range found {
		if e.Blob.Digest != "" {
			blobs = append(blobs, e.Blob.Digest)
		}
	}
	return blobs, len(found) > 0, err
}
