package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// supervisorName is the name under which Run starts this binary again.
const supervisorName = "caasrel-sandbox"

// The descriptors that Run passes on.
const (
	requestDescriptor = 3
	outcomeDescriptor = 4
)

// The supervisor takes over here, and not in main, so that any program that imports caasrel's packages can build.
func init() {
	if len(os.Args) != 1 || os.Args[0] != supervisorName {
		return
	}
	syscall.CloseOnExec(requestDescriptor)
	syscall.CloseOnExec(outcomeDescriptor)
	result, err := supervise(os.NewFile(requestDescriptor, "request"))
	if err != nil {
		result.Failure = err.Error()
	}
	_ = json.NewEncoder(os.NewFile(outcomeDescriptor, "outcome")).Encode(result) // The caller may be gone.
	syscall.Exit(0)
}

func supervise(caller io.Reader) (result outcome, err error) {
	var req request
	if err := json.NewDecoder(caller).Decode(&req); err != nil {
		return result, err
	}
	// A program that leaves its parent becomes our child, so that it can be ended too.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return result, err
	}
	if req.Policy.Kind == Namespaces {
		if err := enterNamespaces(req.Policy); err != nil {
			return result, err
		}
	}
	// The program runs as our user, and must not reach our memory or descriptors.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return result, err
	}
	watch := newWatcher()
	pid, err := startConfined(req, watch)
	if err != nil || pid == 0 {
		return result, err
	}
	go func() {
		_, _ = io.Copy(io.Discard, caller)
		_ = unix.Kill(pid, unix.SIGKILL)
	}()
	result.Exit, err = await(pid)
	endChildren()
	result.Report = watch.report()
	return result, err
}

// startConfined starts the program from a thread of its own. Capabilities, Landlock and seccomp
// belong to a thread, so the program inherits them, and the supervisor stays free to watch it.
func startConfined(req request, watch *watcher) (pid int, err error) {
	done := make(chan struct{})
	go func() {
		runtime.LockOSThread()
		pid, err = confineAndStart(req, watch)
		close(done)
	}()
	<-done
	return pid, err
}

func confineAndStart(req request, watch *watcher) (pid int, err error) {
	if req.Policy.Kind != None {
		if err := confine(req.Policy, watch); err != nil {
			return 0, err
		}
	}
	command := req.Command
	if command.Path == "" {
		return 0, nil
	}
	pid, err = syscall.ForkExec(command.Path, command.Args, &syscall.ProcAttr{
		Dir: command.Dir, Env: command.Env, Files: []uintptr{0, 1, 2},
		// A script's `kill 0` must not reach the supervisor.
		Sys: &syscall.SysProcAttr{Setpgid: true},
	})
	if err != nil {
		return 0, fmt.Errorf("%s: %w", command.Path, err)
	}
	return pid, nil
}

func confine(policy Policy, watch *watcher) error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if policy.Kind == Landlock {
		if err := enterLandlock(policy); err != nil {
			return err
		}
	}
	if err := dropCapabilities(policy); err != nil {
		return err
	}
	listener, err := enterSeccomp(policy)
	if err != nil {
		return fmt.Errorf("seccomp: %w", err)
	}
	if policy.Watch {
		go watch.serve(listener)
	}
	return nil
}

// dropCapabilities leaves root only its rights over files. With no_new_privs set, exec brings no other back.
func dropCapabilities(policy Policy) error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var held [2]unix.CapUserData
	if err := unix.Capget(&header, &held[0]); err != nil {
		return err
	}
	kept := uint32(1 << unix.CAP_DAC_OVERRIDE)
	if policy.Kind == Namespaces {
		// Under Landlock these would count for the whole machine.
		kept |= 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID
	}
	if policy.Root != nil {
		kept |= 1<<unix.CAP_SETFCAP | 1<<unix.CAP_SYS_CHROOT
	}
	kept &= held[0].Permitted
	left := [2]unix.CapUserData{{Effective: kept, Permitted: kept}}
	return unix.Capset(&header, &left[0])
}

// await reaps children until the program has ended, and returns how it failed, if it did.
func await(program int) (*ExitError, error) {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, 0, nil)
		switch {
		case errors.Is(err, unix.EINTR) || err == nil && pid != program:
			continue
		case err != nil:
			return nil, err
		case status.Signaled():
			return &ExitError{Signal: status.Signal().String()}, nil
		case status.ExitStatus() != 0:
			return &ExitError{Code: status.ExitStatus()}, nil
		}
		return nil, nil
	}
}

// endChildren kills what the program left running. The children of each one become ours in turn.
func endChildren() {
	for {
		pid, err := unix.Wait4(-1, nil, unix.WNOHANG, nil)
		if errors.Is(err, unix.ECHILD) {
			return
		}
		if pid != 0 {
			continue
		}
		killed := false
		for _, child := range children() {
			killed = unix.Kill(child, unix.SIGKILL) == nil || killed
		}
		// With no sandbox, a child may have become another user's, through sudo.
		if !killed {
			return
		}
		_, _ = unix.Wait4(-1, nil, 0, nil)
	}
}

func children() (pids []int) {
	parentLine := fmt.Sprintf("\nPPid:\t%d\n", os.Getpid())
	files, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, path := range files {
		if status, _ := os.ReadFile(path); strings.Contains(string(status), parentLine) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			pids = append(pids, pid)
		}
	}
	return pids
}
