package deploy

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/caasrel/caasrel/internal/yamlfile"
)

func TestCommandLine(t *testing.T) {
	// Arguments are parted by "|". read is the subcommand, the flags and Partial.
	for _, c := range []struct{ program, args, read, started string }{
		{"etcd", "grpc-proxy|start|--a|1|-b=2|--c", "grpc-proxy start [a=1 b=2 c=] false", "grpc-proxy|start|--a=1|-b=2|--c"},
		{"etcd", "--a|-1|--b=", " [a=-1 b=] false", "--a=-1|--b="},
		{"etcd", "--a_b=1", " [a_b=1] false", "--a_b=1"},
		{"kubelet", "--a_b=1", " [a-b=1] false", "--a_b=1"},
		{"etcd", "--a=1|stray|--b|--|--c=3", " [a=1 b=] false", "--a=1|stray|--b|--|--c=3"},
		{"etcd", " --a=1\n", " [a=1] false", " --a=1\n"},
		{"etcd", "<unknown>|--a|--<unknown>=1|x", " [a=] true", "<unknown>|--a|--<unknown>=1|x"},
		{"etcd", "--a=<unknown>", " [a=<unknown>] false", "--a=<unknown>"},
	} {
		command := Command{Program: c.program}
		for text := range strings.SplitSeq(c.args, "|") {
			command.Args = append(command.Args, Arg{Text: text})
		}
		line := command.CommandLine()
		var flags []string
		for _, f := range line.Flags {
			flags = append(flags, f.Key+"="+f.Value)
		}
		if got := fmt.Sprintf("%s %v %t", line.Subcommand, flags, line.Partial); got != c.read {
			t.Errorf("%q is read as %q, want %q", c.args, got, c.read)
		}
		if got := strings.Join(line.Args(), "|"); got != c.started {
			t.Errorf("%q is started as %q, want %q", c.args, got, c.started)
		}
	}
}

func TestListsGiveWayToTheirItems(t *testing.T) {
	m := Manifest{Text: `{kind: List, items: [{kind: PodList, items: [{kind: Pod}]}, {kind: Secret}]}
---
{kind: AllowList}
---
{kind: Basket, items: [{kind: Apple}]}`}
	objects, err := m.Objects()
	var kinds []string
	for _, o := range objects {
		kinds = append(kinds, yamlfile.Text(o, "kind"))
	}
	if err != nil || !slices.Equal(kinds, []string{"Pod", "Secret", "AllowList", "Basket"}) {
		t.Errorf("got %v, %v", kinds, err)
	}
}
