package compress

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"testing"
)

func inChunks(data []byte, size int) func(io.Writer) error {
	return func(w io.Writer) error {
		for chunk := range slices.Chunk(data, size) {
			if _, err := w.Write(chunk); err != nil {
				return err
			}
		}
		return nil
	}
}

func pack(t *testing.T, c Codec, data []byte, size int) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := c.Stream(t.Context(), &out, inChunks(data, size)); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// wantPlain reads packed with Decompress, and with the format's own program.
func wantPlain(t *testing.T, c Codec, packed, want []byte) {
	t.Helper()
	r, err := Decompress(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	if got, err := io.ReadAll(r); err != nil || !bytes.Equal(got, want) {
		t.Errorf("Decompress gave %d bytes, want %d: %v", len(got), len(want), err)
	}
	cmd := exec.CommandContext(t.Context(), string(c.Format), "-dc")
	cmd.Stdin = bytes.NewReader(packed)
	if got, err := cmd.Output(); errors.Is(err, exec.ErrNotFound) && os.Getenv("CI") == "" {
		t.Logf("%s is not installed", c.Format)
	} else if err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s gave %d bytes, want %d: %v", c.Format, len(got), len(want), err)
	}
}

func TestCodecs(t *testing.T) {
	noise := make([]byte, 100_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	data := slices.Concat(noise, bytes.Repeat([]byte("kubelet "), blockSize/8))
	for _, c := range []Codec{{Gzip, 2}, {Zstd, 3}, {Format: XZ}} {
		t.Run(string(c.Format), func(t *testing.T) {
			for _, n := range []int{0, 1, blockSize, len(data)} {
				wantPlain(t, c, pack(t, c, data[:n], len(data)), data[:n])
			}
			if !bytes.Equal(pack(t, c, data, 4099), pack(t, c, data, len(data))) {
				t.Error("the bytes depend on the size of the writes")
			}
			joined, all := bytes.NewBuffer(c.Header()), Span{}
			for _, run := range [][]byte{data[:7], nil, data[7:]} {
				span, err := c.Blocks(t.Context(), joined, inChunks(run, blockSize))
				if err != nil {
					t.Fatal(err)
				}
				all = all.Then(span)
			}
			wantPlain(t, c, append(joined.Bytes(), c.Trailer(all)...), data)
		})
	}
}

func TestFailedStreamReturnsItsBlocks(t *testing.T) {
	err := Codec{Gzip, 2}.Stream(t.Context(), io.Discard, func(w io.Writer) error {
		_, _ = w.Write(make([]byte, blockSize+1))
		return io.ErrUnexpectedEOF
	})
	if held := len(shared().inUse); !errors.Is(err, io.ErrUnexpectedEOF) || held != 0 {
		t.Errorf("got %v, with %d blocks still in use", err, held)
	}
}
