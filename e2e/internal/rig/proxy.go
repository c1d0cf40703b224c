package rig

import (
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
)

// Forward returns a handler that passes requests on to the server at address.
func Forward(address string) http.Handler {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	return proxy
}

// Meter counts what is written to the handler behind it.
type Meter struct {
	Next          http.Handler
	Writes, Bytes atomic.Int64
}

func (m *Meter) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	if req.Method != http.MethodGet && req.Method != http.MethodHead {
		m.Writes.Add(1)
		req.Body = counted{req.Body, &m.Bytes}
	}
	m.Next.ServeHTTP(w, req)
}

type counted struct {
	io.ReadCloser
	total *atomic.Int64
}

func (c counted) Read(p []byte) (int, error) {
	n, err := c.ReadCloser.Read(p)
	c.total.Add(int64(n))
	return n, err
}
