package ansible

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/internal/textfile"
	"github.com/caasrel/caasrel/internal/yamlfile"
)

// ProgramTimeout bounds each run of an inventory program.
const ProgramTimeout = 2 * time.Minute

func (i *Inventory) readProgram(ctx context.Context, path string, env []string) error {
	root, err := ask(ctx, path, env, "--list")
	if err != nil {
		return err
	}
	if root == nil {
		return problem.In(path, "the inventory program printed nothing for --list").Hint("make it print a JSON object of groups")
	}
	var hosts []*host
	for _, p := range yamlfile.Pairs(root) {
		if p.Key.Value != "_meta" {
			added, err := i.readListed(path, i.group(p.Key.Value), p.Value)
			if err != nil {
				return err
			}
			hosts = append(hosts, added...)
		}
	}
	meta := yamlfile.Get(root, "_meta", "hostvars")
	known := map[string]*yaml.Node{}
	for _, p := range yamlfile.Pairs(meta) {
		known[p.Key.Value] = p.Value
	}
	for _, h := range hosts {
		if _, asked := known[h.name]; !asked && yamlfile.IsNull(meta) {
			if known[h.name], err = ask(ctx, path, env, "--host", h.name); err != nil {
				return err
			}
		}
		vars, err := varsOf(outputOf(path), known[h.name])
		if err != nil {
			return err
		}
		h.vars.merge(vars)
	}
	return nil
}

// outputOf names a program's output, whose lines are not those of the program.
func outputOf(path string) string { return path + " (output)" }

// readListed reads one group of --list, and returns its hosts.
func (i *Inventory) readListed(path string, g *group, n *yaml.Node) ([]*host, error) {
	hosts := yamlfile.Get(n, "hosts")
	vars := yamlfile.Get(n, "vars")
	children := yamlfile.Get(n, "children")
	if n.Kind != yaml.MappingNode {
		hosts = n
	} else if hosts == nil && vars == nil && children == nil {
		// Ansible takes any other object for a host of that name, and its variables.
		hosts = &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{{Value: g.name}}}
		vars = n
	}
	if hosts != nil && hosts.Kind != yaml.SequenceNode {
		return nil, position(outputOf(path), hosts).Errorf("the hosts of group %s are not a list", g.name).
			Hint(`make the program print "%s": {"hosts": ["name"]}`, g.name)
	}
	var added []*host
	for _, item := range yamlfile.Items(hosts) {
		if item.Value == "" || item.Kind == yaml.ScalarNode && yamlfile.IsNull(item) {
			return nil, position(outputOf(path), item).Errorf("a host of group %s is not a name", g.name).Hint("make the program list hosts as strings")
		}
		added = append(added, i.addHost(g, item.Value, 0, problem.Pos{File: path}))
	}
	names := yamlfile.Items(children)
	for _, p := range yamlfile.Pairs(children) {
		names = append(names, p.Key)
	}
	for _, name := range names {
		if err := g.adopt(i.group(name.Value), position(outputOf(path), name)); err != nil {
			return nil, err
		}
	}
	return added, g.readVars(outputOf(path), vars)
}

// ask runs the program, and returns the object that it prints, or nil for no output.
func ask(ctx context.Context, path string, env []string, args ...string) (*yaml.Node, error) {
	program, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, ProgramTimeout, problem.New("no answer within the limit of %s", ProgramTimeout))
	defer cancel()
	var stdout capped
	var stderr process.Tail
	cmd := process.Command(ctx, env, program, args...)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	hint := "run `" + path + " " + strings.Join(args, " ") + "`: it must succeed and print a JSON object"
	if err := cmd.Run(); err != nil {
		return nil, problem.In(path, "the inventory program failed: %w%s",
			errors.Join(context.Cause(ctx), stdout.err, err), process.Excerpt(stderr.Lines(10))).Hint("%s", hint)
	}
	root, err := parseData(File{outputOf(path), stdout.text.String()})
	if err != nil || root != nil && root.Kind != yaml.MappingNode {
		return nil, problem.In(path, "the inventory program did not print a JSON object%s", process.Excerpt(stderr.Lines(10))).Hint("%s", hint)
	}
	return root, nil
}

// capped collects output up to the size that any parsed file may have.
type capped struct {
	text strings.Builder
	err  error
}

func (c *capped) Write(p []byte) (int, error) {
	if c.text.Len()+len(p) > textfile.MaxSize {
		c.err = problem.New("its output is past the limit of %d MiB", textfile.MaxSize>>20)
		return 0, c.err
	}
	return c.text.Write(p)
}
