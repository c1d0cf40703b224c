package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/caasrel/caasrel/internal/paths"
)

// site is a folder with a secret in it, a folder that may be read, and one that may be written.
type site struct {
	t      *testing.T
	dir    string
	policy Policy
}

func forEachKind(t *testing.T, test func(*testing.T, *site)) {
	for _, kind := range []Kind{Namespaces, Landlock} {
		t.Run(string(kind), func(t *testing.T) {
			if _, err := Run(t.Context(), Policy{Kind: kind}, Command{}); err != nil && os.Getenv("CI") == "" {
				t.Skip(err)
			}
			s := &site{t: t, dir: t.TempDir(), policy: Policy{Kind: kind}}
			for _, name := range []string{"secret", "given/text", "given/key", "given/private/key", "scratch/own"} {
				s.write(name, "content of "+name)
			}
			for _, path := range []string{"/usr", "/bin", "/lib", "/lib64", s.path("given")} {
				s.policy.Mounts = append(s.policy.Mounts, Mount{Path: path, Access: Read})
			}
			s.policy.Mounts = append(s.policy.Mounts, Mount{Path: s.path("scratch"), Access: Write},
				Mount{Path: s.path("given/key")}, Mount{Path: s.path("given/private")})
			test(t, s)
		})
	}
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) write(name, text string) {
	if err := errors.Join(os.MkdirAll(filepath.Dir(s.path(name)), 0o755), os.WriteFile(s.path(name), []byte(text), 0o644)); err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) command(script string) Command {
	return Command{Path: "/bin/bash", Args: []string{"sh", "-ec", script}, Env: []string{"PATH=/usr/bin:/bin"}, Dir: s.path("scratch")}
}

func (s *site) run(script string) (string, Report, error) {
	var output bytes.Buffer
	command := s.command(script)
	command.Stdout, command.Stderr = &output, &output
	report, err := Run(s.t.Context(), s.policy, command)
	return output.String(), report, err
}

func (s *site) allows(script string) {
	s.t.Helper()
	if output, _, err := s.run(script); err != nil {
		s.t.Errorf("%s: %v\n%s", script, err, output)
	}
}

func (s *site) denies(script string) {
	s.t.Helper()
	output, _, err := s.run(script)
	if _, failed := errors.AsType[*ExitError](err); !failed {
		s.t.Errorf("%s: got %v\n%s", script, err, output)
	}
}

func TestOnlyWhatIsGivenCanBeReadOrWritten(t *testing.T) {
	forEachKind(t, func(t *testing.T, s *site) {
		s.allows("grep -q given/text ../given/text; echo x >new; mkdir d; mv new d; echo y >/dev/null; echo z >/dev/stdout; cat <(echo w)")
		s.allows("touch f; chown 12:34 f")
		for _, script := range []string{
			"cat ../secret", "cat ../given/key", "cat ../given/private/key", "ln -s ../secret l; cat l", "ln ../secret hard",
			"echo x >../secret", "echo x >../given/text", "echo x >../new", "rm ../given/text", "truncate -s 0 ../given/text",
			"umount ../given/key; cat ../given/key", "unshare -Urm sh -c 'umount ../given/key; cat ../given/key'",
			fmt.Sprintf("cat /proc/%d/environ", os.Getpid()), "cat /proc/$PPID/environ", "cat /proc/$PPID/root" + s.path("secret"),
			"echo x >/proc/$PPID/fd/4", "test -w /proc/sys/kernel/hostname && : >>/proc/sys/kernel/hostname",
		} {
			s.denies(script)
		}
	})
}

func TestAGivenPathMayLeadThroughManyLinks(t *testing.T) {
	forEachKind(t, func(t *testing.T, s *site) {
		s.write("sdk-1/program", "found")
		for link, target := range map[string]string{"given/first": s.path("second"), "second": "sdk/program", "sdk": "sdk-1"} {
			if err := os.Symlink(target, s.path(link)); err != nil {
				t.Fatal(err)
			}
		}
		s.policy.Mounts = append(s.policy.Mounts, Mount{Path: s.path("given/first"), Access: Read})
		s.allows("grep -q found ../given/first")
	})
}

func TestTheNetworkNeedsItsSetting(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	connect := "echo >/dev/tcp/" + strings.Replace(listener.Addr().String(), ":", "/", 1)
	forEachKind(t, func(t *testing.T, s *site) {
		s.denies(connect)
		s.policy.Network = true
		s.allows(connect)
	})
}

func TestWatchingShowsWhatWasWithheld(t *testing.T) {
	forEachKind(t, func(t *testing.T, s *site) {
		s.write("asked", "")
		s.policy.Watch = true
		output, report, err := s.run("cat ../given/text ../secret ../missing 2>/dev/null || :; test -f ../asked || :; true 2>/dev/null >/dev/tcp/127.0.0.1/9 || :")
		if err != nil {
			t.Fatal(err, output)
		}
		inSite := func(names []string) []string {
			return slices.DeleteFunc(s.policy.Withheld(names), func(path string) bool { return !paths.Within(s.dir, path) })
		}
		if opened := inSite(report.Opened); !slices.Equal(opened, []string{s.path("secret")}) {
			t.Errorf("opened %q", opened)
		}
		if examined := inSite(report.Examined); !slices.Equal(examined, []string{s.path("asked")}) || !report.Network {
			t.Errorf("examined %q, network %t", examined, report.Network)
		}
	})
}

// endsAll wants the pipe that a program's children hold to close.
func endsAll(t *testing.T, s *site, script string, cancelOnOutput bool) {
	t.Helper()
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if cancelOnOutput {
		go func() {
			_, _ = reader.Read(make([]byte, 1))
			cancel()
		}()
	}
	command := s.command(script)
	command.Stdout = writer
	if _, err := Run(ctx, s.policy, command); !errors.Is(err, ctx.Err()) {
		t.Fatal(err)
	}
	_ = writer.Close()
	if err := syscall.SetNonblock(int(reader.Fd()), true); err != nil {
		t.Fatal(err)
	}
	if n, err := syscall.Read(int(reader.Fd()), make([]byte, 1)); n != 0 {
		t.Errorf("a child still holds the pipe: %v", err)
	}
}

func TestNothingOutlivesTheProgram(t *testing.T) {
	forEachKind(t, func(t *testing.T, s *site) {
		endsAll(t, s, "setsid sh -c 'sleep 600 & sleep 600' &", false)
		endsAll(t, s, "setsid sleep 600 & printf x; sleep 600", true)
		s.policy.Kind = None
		endsAll(t, s, "setsid sh -c 'sleep 600 & sleep 600' &", false)
	})
}

func TestARootKeepsItsLayers(t *testing.T) {
	forEachKind(t, func(t *testing.T, s *site) {
		if s.policy.Kind != Namespaces {
			return
		}
		for _, name := range []string{"layer/etc/setting", "changes/.keep", "work/.keep"} {
			s.write(name, "first")
		}
		s.policy.Root = &Root{Layers: []string{s.path("layer")}, Changes: s.path("changes"), Work: s.path("work")}
		s.allows(`test "$(id -u)" = 0; grep -q first /etc/setting; echo second >/etc/setting`)
		s.allows("grep -q second /etc/setting")
		if text, _ := os.ReadFile(s.path("layer/etc/setting")); string(text) != "first" {
			t.Errorf("the layer has %q", text)
		}
		_ = os.Chmod(s.path("work/work"), 0o700) // overlayfs leaves it closed, so that it could not be removed.
	})
}

// The tests above run again as a plain user, if this one is root.
func TestAsAPlainUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("the other tests have run as one")
	}
	const nobody = 65534
	again := exec.Command("/proc/self/exe", "-test.v")
	again.Dir = "/"
	again.Env = []string{"CI=" + os.Getenv("CI")}
	again.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	if output, err := again.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
