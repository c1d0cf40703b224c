// Package compress compresses streams in fixed, independent blocks on all
// cores. The bytes do not depend on the core count, and runs of blocks that
// were compressed apart can be joined into one valid stream.
package compress

import (
	"bytes"
	"context"
	"hash/crc32"
	"io"
	"runtime"
	"sync"

	"github.com/caasrel/caasrel/internal/progress"
)

const (
	blockSize = 1 << 20
	// maxWorkers keeps memory flat on machines with many cores.
	maxWorkers = 12
)

type block struct {
	raw    []byte
	packed bytes.Buffer
	crc    uint32
	done   chan error
}

// machine is shared by all streams, which bounds the memory of the process.
// The channels count what is in use, and the pools let go of it once nothing is compressed.
type machine struct {
	inUse, working   chan struct{}
	blocks, encoders sync.Pool
}

var shared = sync.OnceValue(func() *machine {
	n := min(runtime.GOMAXPROCS(0), maxWorkers)
	m := &machine{inUse: make(chan struct{}, 2*n+2), working: make(chan struct{}, n)}
	m.blocks.New = func() any { return &block{raw: make([]byte, 0, blockSize), done: make(chan error, 1)} }
	m.encoders.New = func() any { return map[Codec]encoder{} }
	return m
})

// Span sums up a run of blocks.
type Span struct {
	Raw    int64  `json:"raw"`
	Packed int64  `json:"packed"`
	CRC    uint32 `json:"crc"`
}

// Then returns the span of s followed by next.
func (s Span) Then(next Span) Span {
	return Span{s.Raw + next.Raw, s.Packed + next.Packed, shiftCRC(s.CRC, next.Raw) ^ next.CRC}
}

// Blocks compresses what fill writes, without the format's header and trailer.
func (c Codec) Blocks(ctx context.Context, w io.Writer, fill func(io.Writer) error) (Span, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	m := shared()
	s := &splitter{ctx: ctx, codec: c, machine: m, queue: make(chan *block, cap(m.inUse))}
	go func() {
		defer close(s.queue)
		if err := fill(s); err != nil {
			cancel(err)
		}
		s.submit()
	}()
	var span Span
	for b := range s.queue {
		err := <-b.done
		if err == nil && ctx.Err() == nil {
			_, err = w.Write(b.packed.Bytes())
			span = span.Then(Span{int64(len(b.raw)), int64(b.packed.Len()), b.crc})
			_, _ = progress.Meter{Ctx: ctx}.Write(b.raw)
		}
		if err != nil {
			cancel(err)
		}
		m.blocks.Put(b)
		<-m.inUse
	}
	return span, context.Cause(ctx)
}

// Stream writes one whole compressed stream.
func (c Codec) Stream(ctx context.Context, w io.Writer, fill func(io.Writer) error) error {
	if _, err := w.Write(c.Header()); err != nil {
		return err
	}
	span, err := c.Blocks(ctx, w, fill)
	if err == nil {
		_, err = w.Write(c.Trailer(span))
	}
	return err
}

// splitter cuts what is written to it into blocks, and sets workers on them.
type splitter struct {
	ctx   context.Context
	codec Codec
	*machine
	queue   chan *block
	current *block
}

func (s *splitter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if s.current == nil {
			select {
			case s.inUse <- struct{}{}:
			case <-s.ctx.Done():
				return 0, context.Cause(s.ctx)
			}
			s.current = s.blocks.Get().(*block)
			s.current.raw = s.current.raw[:0]
		}
		n := min(len(rest), blockSize-len(s.current.raw))
		s.current.raw, rest = append(s.current.raw, rest[:n]...), rest[n:]
		if len(s.current.raw) == blockSize {
			s.submit()
		}
	}
	return len(p), context.Cause(s.ctx)
}

func (s *splitter) submit() {
	b := s.current
	if s.current = nil; b == nil {
		return
	}
	s.queue <- b
	go func() {
		s.working <- struct{}{}
		defer func() { <-s.working }()
		encoders := s.encoders.Get().(map[Codec]encoder)
		defer s.encoders.Put(encoders)
		if encoders[s.codec] == nil {
			encoders[s.codec] = s.codec.newEncoder()
		}
		b.packed.Reset()
		b.crc = 0
		if s.codec.Format == Gzip || s.codec.Format == XZ { // Only their trailers hold it.
			b.crc = crc32.ChecksumIEEE(b.raw)
		}
		b.done <- encoders[s.codec](&b.packed, b.raw)
	}()
}

// shiftCRC advances a CRC-32 over n zero bytes, by multiplying it with x^(8n)
// modulo the CRC's polynomial.
func shiftCRC(crc uint32, n int64) uint32 {
	for power := uint32(1 << 23); n > 0; n >>= 1 { // Bit 31 is x^0, so this is x^8.
		if n&1 == 1 {
			crc = multiply(crc, power)
		}
		power = multiply(power, power)
	}
	return crc
}

func multiply(a, b uint32) (product uint32) {
	for ; a != 0; a <<= 1 {
		product ^= b * (a >> 31)
		b = b>>1 ^ crc32.IEEE*(b&1)
	}
	return product
}
