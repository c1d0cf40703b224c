// Package sandbox runs a program that sees only the files that it is given, no other
// process, and no network. It needs no root, no daemon and no other program.
//
// The running binary starts itself again as a supervisor, which confines the program,
// and ends all that the program started. Where the machine allows user namespaces, the
// program gets a file system of its own. Elsewhere Landlock and seccomp restrict it.
package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
)

// Kind is a way to confine a program.
type Kind string

// The kinds. Provenance records these names.
const (
	Namespaces Kind = "namespaces"
	Landlock   Kind = "landlock"
	// None confines nothing. The program's children still end with it.
	None Kind = "none"
)

// Access is what a program may do with a path.
type Access int

// The accesses.
const (
	// Hidden takes a path out of a folder that another mount gives.
	Hidden Access = iota
	Read
	Write
)

// Mount gives a program a file or folder, or hides it. Of two that cover a path, the deeper
// one counts, and of two for the same path, the later. One that does not exist is left out.
type Mount struct {
	Path   string
	Access Access
	// At is where the program sees it, if not at Path. Only namespaces can move a path.
	At string `json:",omitempty"`
}

// Policy says what a program gets.
type Policy struct {
	Kind    Kind
	Mounts  []Mount
	Network bool
	// Root, if set, is the whole file system, in which the program is root. It needs namespaces.
	Root *Root `json:",omitempty"`
	// Watch fills in the Report. It makes each open slower, so it is for short commands.
	Watch bool
}

// Root is a file system that a program may change without changing its layers.
type Root struct {
	// Layers are folders, the topmost first.
	Layers []string
	// Changes takes what the program writes. It can be a layer of a later Root.
	Changes string
	// Work is an empty folder on the file system of Changes.
	Work string
	// Volatile spares the wait for the whole disk at the end. Work then serves only once.
	Volatile bool
}

// Command is a program to run. Args[0] is only the name that it is given.
type Command struct {
	Path           string
	Args           []string
	Env            []string
	Dir            string
	Stdout, Stderr io.Writer `json:"-"`
}

// Report is what a watched program tried, with or without success.
type Report struct {
	// Opened and Examined are the absolute paths that it opened, and those that it only asked about.
	Opened, Examined []string
	Network          bool
}

// ExitError is a program that ran, and failed.
type ExitError struct {
	Code int
	// Signal names the one that killed it, if one did.
	Signal string
}

func (e *ExitError) Error() string {
	if e.Signal != "" {
		return "signal: " + e.Signal
	}
	return fmt.Sprint("exit status ", e.Code)
}

// request and outcome pass between caasrel and the supervisor.
type request struct {
	Policy  Policy
	Command Command
}

type outcome struct {
	Report Report
	// Failure says why the program could not start, and Exit how it failed.
	Failure string
	Exit    *ExitError
}

// Best returns the strongest kind that this machine allows. If it allows none, the error says why.
var Best = sync.OnceValues(func() (Kind, error) {
	var reasons []string
	for _, kind := range []Kind{Namespaces, Landlock} {
		// With no program, the supervisor only sets the sandbox up.
		_, err := Run(context.Background(), Policy{Kind: kind, Mounts: []Mount{{Path: "/usr", Access: Read}}}, Command{})
		if err == nil {
			return kind, nil
		}
		reasons = append(reasons, err.Error())
	}
	return None, errors.New(strings.Join(reasons, "; "))
})

// Run runs a command. When it returns, all that the command started has ended, as it
// does if ctx ends or this process is killed.
func Run(ctx context.Context, policy Policy, command Command) (Report, error) {
	requestReader, requestWriter, err := os.Pipe()
	if err != nil {
		return Report{}, err
	}
	defer requestWriter.Close()
	defer requestReader.Close()
	outcomeReader, outcomeWriter, err := os.Pipe()
	if err != nil {
		return Report{}, err
	}
	defer outcomeReader.Close()
	defer outcomeWriter.Close()

	supervisor := exec.CommandContext(ctx, "/proc/self/exe")
	supervisor.Args = []string{supervisorName}
	supervisor.Env = []string{}
	supervisor.Stdout = command.Stdout
	supervisor.Stderr = command.Stderr
	supervisor.ExtraFiles = []*os.File{requestReader, outcomeWriter}
	// A session of its own keeps the program from typing into the terminal.
	supervisor.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if policy.Kind == Namespaces {
		askForNamespaces(supervisor.SysProcAttr, policy)
	}
	// The supervisor ends the program as soon as this pipe closes.
	supervisor.Cancel = requestWriter.Close
	if err := supervisor.Start(); err != nil {
		return Report{}, startError(policy, err)
	}
	_ = requestReader.Close()
	_ = outcomeWriter.Close()

	policy.Mounts = slices.Concat(policy.Mounts, devices(policy))
	var result outcome
	err = json.NewEncoder(requestWriter).Encode(request{Policy: policy, Command: command})
	if err == nil {
		err = json.NewDecoder(outcomeReader).Decode(&result)
	}
	waitErr := supervisor.Wait()
	switch {
	case ctx.Err() != nil:
		return Report{}, context.Cause(ctx)
	case err != nil:
		return Report{}, fmt.Errorf("the sandbox's supervisor ended early: %w", errors.Join(waitErr, err))
	case result.Failure != "":
		return Report{}, startError(policy, errors.New(result.Failure))
	case result.Exit != nil:
		return result.Report, result.Exit
	}
	return result.Report, nil
}

func startError(policy Policy, err error) error {
	if policy.Kind == None {
		return err
	}
	return fmt.Errorf("cannot start under %s: %w", policy.Kind, err)
}

// devices are what every program gets.
func devices(policy Policy) (mounts []Mount) {
	for _, name := range []string{"null", "zero", "full", "random", "urandom"} {
		mounts = append(mounts, Mount{Path: "/dev/" + name, Access: Write})
	}
	if policy.Kind == Landlock {
		// A rule cannot name each process's own folder. Landlock keeps the environment,
		// memory and open files of other processes closed.
		mounts = append(mounts, Mount{Path: "/proc", Access: Read})
	}
	return append(mounts, Mount{Path: "/sys/devices/system/cpu", Access: Read})
}
