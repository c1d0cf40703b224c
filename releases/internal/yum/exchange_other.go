//go:build !linux

package yum

import "errors"

func exchange(_, _ string) error { return errors.ErrUnsupported }
