package main

import (
	"archive/zip"
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/caasrel/caasrel/internal/store"
)

// osvserver DIR serves each folder of DIR as ECOSYSTEM/all.zip at $OSV. It adds a line to DIR/log for each download.
func startOSVServer(ts *testscript.TestScript, _ bool, args []string) {
	dir := ts.MkAbs(args[0])
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var export bytes.Buffer
		archive := zip.NewWriter(&export)
		if archive.AddFS(os.DirFS(filepath.Join(dir, path.Dir(r.URL.Path)))) != nil || archive.Close() != nil {
			http.NotFound(w, r)
			return
		}
		tag := `"` + store.Digest(export.Bytes()) + `"`
		w.Header().Set("ETag", tag)
		if log, err := os.OpenFile(filepath.Join(dir, "log"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644); err == nil {
			if r.Header.Get("If-None-Match") != tag {
				_, _ = fmt.Fprintln(log, strings.TrimPrefix(r.URL.Path, "/"))
			}
			_ = log.Close()
		}
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(export.Bytes()))
	}))
	ts.Defer(server.Close)
	ts.Setenv("OSV", server.URL)
}
