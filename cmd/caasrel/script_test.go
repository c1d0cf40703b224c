package main

import (
	"encoding/json"
	"errors"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/safefile"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"caasrel": main, "sigstore-kms-standin": kmsPlugin})
}

// TestScripts starts each script in a copy of testdata/workspace, to which the
// script's own files are added.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("CAASREL_CACHE", filepath.Join(env.WorkDir, "cache"))
			env.Setenv("HOST_ARCH", runtime.GOARCH)
			env.Cd = filepath.Join(env.WorkDir, "ws")
			return os.CopyFS(env.Cd, os.DirFS("testdata/workspace"))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"fails": fails, "unreleased": unreleased, "replace": replace,
			"isjson": isJSON, "registry": startRegistry, "closedport": closedPort, "osvserver": startOSVServer,
			"keys": useKeys, "otherkeys": useOtherKeys, "pushimage": pushImage, "standins": standIns,
			"oldindextags": oldIndexTags, "movetag": moveTag, "pushbase": pushBase, "layers": listLayers,
		},
	})
}

// fails CODE ARG... wants that exit code from caasrel, with one error and its hint.
func fails(ts *testscript.TestScript, _ bool, args []string) {
	exit, ok := errors.AsType[*exec.ExitError](ts.Exec("caasrel", args[1:]...))
	if !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", exit, args[0])
	}
	for _, start := range []string{"error: ", "  hint: "} {
		if n := strings.Count("\n"+ts.ReadFile("stderr"), "\n"+start); n != 1 {
			ts.Fatalf("%d lines start with %q, want 1", n, start)
		}
	}
}

// unreleased wants no RPM, image, record or half-written file anywhere.
func unreleased(ts *testscript.TestScript, _ bool, _ []string) {
	output := regexp.MustCompile(`\.rpm$|^release\.json|^index\.json$`)
	ts.Check(filepath.WalkDir(ts.Getenv("WORK"), func(path string, d fs.DirEntry, err error) error {
		if err == nil && (output.MatchString(d.Name()) || safefile.IsTemp(d.Name())) {
			return errors.New(path + " was left behind")
		}
		return err
	}))
}

// replace FILE OLD NEW edits a file.
func replace(ts *testscript.TestScript, _ bool, args []string) {
	before, after, found := strings.Cut(ts.ReadFile(args[0]), args[1])
	if !found {
		ts.Fatalf("%s has no %q", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(before+args[2]+after), 0o644))
}

// isjson wants one JSON document on standard output, and nothing else.
func isJSON(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), new(any)))
}

// registry starts one on loopback, at $REGISTRY.
func startRegistry(ts *testscript.TestScript, _ bool, _ []string) {
	address, stop, err := images.Serve(ts.MkAbs("../registry"))
	ts.Check(err)
	ts.Defer(stop)
	ts.Setenv("REGISTRY", address)
}

// closedport sets $CLOSED to a loopback port that it opened and closed.
func closedPort(ts *testscript.TestScript, _ bool, _ []string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ts.Check(err)
	ts.Setenv("CLOSED", listener.Addr().String())
	ts.Check(listener.Close())
}
