package textfile

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"

	"github.com/caasrel/caasrel/internal/once"
)

// writerPatience is how long a named pipe may be without a writer.
var writerPatience = 10 * time.Second

var errNoWriter = errors.New("it is a pipe that nothing writes to")

type pipeID struct {
	path  string
	inode uint64
}

// pipes keeps what each pipe gave, since a file may be read more than once, and a pipe cannot.
var pipes once.Map[pipeID, []byte]

func readPipe(path string, info fs.FileInfo) ([]byte, error) {
	return pipes.Get(pipeID{path, info.Sys().(*syscall.Stat_t).Ino}, func() ([]byte, error) {
		f, err := openPipe(path)
		if err != nil {
			return nil, unreadable(path, err)
		}
		defer f.Close()
		return readLimited(path, f)
	})
}

// openPipe gives up if no writer comes. The call to open cannot be ended, so it is left behind.
func openPipe(path string) (*os.File, error) {
	type opened struct {
		file *os.File
		err  error
	}
	result := make(chan opened, 1)
	go func() {
		f, err := os.Open(path)
		result <- opened{f, err}
	}()
	select {
	case r := <-result:
		return r.file, r.err
	case <-time.After(writerPatience):
		return nil, errNoWriter
	}
}
