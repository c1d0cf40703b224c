// Command gen writes the record of the stock files that a commit had.
package main

import (
	"archive/zip"
	"bytes"
	"fmt"
	"log"
	"os"
	"os/exec"

	"github.com/caasrel/caasrel/components/stock"
)

func main() {
	for _, commit := range os.Args[1:] {
		if err := generate(commit); err != nil {
			log.Fatal(err)
		}
	}
}

func generate(commit string) error {
	data, err := exec.Command("git", "-C", "../..", "archive", "--format=zip", commit+":components").Output()
	if err != nil {
		return fmt.Errorf("git archive %s: %w", commit, err)
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return err
	}
	files, err := stock.Read(archive)
	if err != nil {
		return err
	}
	return os.WriteFile("released/"+commit+".json", files.Record(), 0o644)
}
