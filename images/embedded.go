package images

import (
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	ggcr "github.com/google/go-containerregistry/pkg/registry"
)

// Serve starts a registry on a free loopback port, with its blobs in dir.
func Serve(dir string) (address string, stop func(), err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", nil, err
	}
	quiet := log.New(io.Discard, "", 0)
	handler := ggcr.New(ggcr.Logger(quiet), ggcr.WithBlobHandler(ggcr.NewDiskBlobHandler(dir)))
	server := &http.Server{Handler: spooler{handler, dir}, ErrorLog: quiet, ReadHeaderTimeout: time.Minute}
	go server.Serve(listener) //nolint:errcheck // It returns only once stopped.
	return listener.Addr().String(), func() { _ = server.Close() }, nil
}

// spooler collects an upload on disk, and hands it to the library as a single POST.
// The library would hold any other kind of upload in memory.
type spooler struct {
	next http.Handler
	dir  string
}

func (s spooler) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	uploads, id := path.Split(req.URL.Path)
	if !strings.HasSuffix(uploads, "/blobs/uploads/") || req.Method != http.MethodPatch && req.Method != http.MethodPut {
		s.next.ServeHTTP(w, req)
		return
	}
	spool, err := os.OpenFile(filepath.Join(s.dir, "upload-"+id), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInsufficientStorage)
		return
	}
	defer spool.Close()
	_, err = io.Copy(spool, req.Body)
	size, seekErr := spool.Seek(0, io.SeekEnd)
	err = errors.Join(err, seekErr)
	switch {
	case err != nil:
		http.Error(w, err.Error(), http.StatusInsufficientStorage)
	case req.Method == http.MethodPatch:
		w.Header().Set("Location", req.URL.Path)
		w.Header().Set("Range", "0-"+strconv.FormatInt(size-1, 10))
		w.WriteHeader(http.StatusAccepted)
	default:
		defer os.Remove(spool.Name())
		whole := req.Clone(req.Context())
		whole.Method = http.MethodPost
		whole.URL.Path = uploads
		whole.ContentLength = size
		whole.Body = io.NopCloser(io.NewSectionReader(spool, 0, size))
		s.next.ServeHTTP(w, whole)
	}
}
