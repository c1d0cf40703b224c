package bump

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/caasrel/caasrel/internal/textfile"
	"github.com/caasrel/caasrel/internal/yamlfile"
	"github.com/caasrel/caasrel/spec/workspace"
)

const emptyLog = `# What "caasrel bump" was told, the newest first. An edit of this file needs no bump.
version: 1
bumps: []
`

var commentLine = regexp.MustCompile(`#.*\n`)

// logEntry is a workspace.Bump as it is written.
type logEntry struct {
	To       string            `yaml:"to"`
	From     string            `yaml:"from,omitempty"`
	Date     yaml.Node         `yaml:"date"`
	Author   string            `yaml:"author,omitempty"`
	Message  string            `yaml:"message,omitempty"`
	Fixes    []string          `yaml:"fixes,omitempty,flow"`
	Packages map[string]string `yaml:"packages,omitempty"`
}

// logs returns the edits that keep the fixes, and the message where no changelog has taken it.
func (p *planner) logs(bumped []*workspace.Component) (files []FileChange, err error) {
	entries := map[string]logEntry{}
	for i, s := range p.steps {
		isLost := strings.TrimSpace(p.Message) != "" && len(bumped[i].Spec.Changelog.Entries) == len(s.component.Spec.Changelog.Entries)
		if !isLost && len(p.Fixes) == 0 {
			continue
		}
		entry := p.newLogEntry(bumped[i])
		if from := p.before.PackageVersions(s.component, p.before.Options.Spec.Overlay)[s.component.Package()]; from != entry.To {
			entry.From = from
		}
		if isLost {
			entry.Author = p.author()
		}
		entries[s.component.Spec.Path] = entry
	}
	settled, err := p.settledCarriers()
	if err != nil {
		return nil, err
	}
	for _, c := range settled {
		entries[c.Spec.Path] = p.newLogEntry(c)
	}
	for _, specPath := range slices.Sorted(maps.Keys(entries)) {
		file, err := addToLog(workspace.BumpLogPath(specPath), entries[specPath])
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

func (p *planner) author() string {
	if p.Author == nil {
		return "unknown"
	}
	return strings.Join(strings.Fields(p.Author()), " ")
}

func (p *planner) newLogEntry(c *workspace.Component) logEntry {
	versions := p.before.PackageVersions(c, p.edited)
	entry := logEntry{
		To: versions[c.Package()], Date: yaml.Node{Kind: yaml.ScalarNode, Value: p.Now.UTC().Format(time.DateOnly)},
		Message: strings.ToValidUTF8(strings.Join(messageLines(p.Message), "\n"), "\uFFFD"), Fixes: p.Fixes,
	}
	if len(p.Fixes) > 0 {
		maps.DeleteFunc(versions, func(_, version string) bool { return version == entry.To })
		entry.Packages = versions
	}
	return entry
}

// settledCarriers returns the components that get the fixes from the bumped ones, and that have risen already.
func (p *planner) settledCarriers() ([]*workspace.Component, error) {
	if len(p.Fixes) == 0 || len(p.Settled) == 0 {
		return nil, nil
	}
	embedders, err := findEmbedders(p.before)
	if err != nil {
		return nil, err
	}
	var carriers []*workspace.Component
	for _, s := range p.steps {
		carriers = append(carriers, s.component)
	}
	for i := 0; i < len(carriers); i++ {
		for _, c := range slices.Concat(embedders.of(carriers[i], false), p.followers[carriers[i]]) {
			if slices.Contains(p.Settled, c.Name) && !slices.Contains(carriers, c) {
				carriers = append(carriers, c)
			}
		}
	}
	return carriers[len(p.steps):], nil
}

// addToLog puts an entry first, and keeps the comments and the line endings.
func addToLog(path string, entry logEntry) (file FileChange, err error) {
	file.Path = path
	if _, err = os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		file.Create = true
	} else if file.Old, err = textfile.ReadRaw(path); err != nil {
		return file, err
	}
	document, err := parseLog(path, textfile.Clean(file.Old))
	if err != nil {
		return file, err
	}
	var added yaml.Node
	if err := added.Encode(entry); err != nil {
		return file, err
	}
	list := bumpsOf(document.Content[0])
	list.Kind, list.Tag, list.Value, list.Style = yaml.SequenceNode, "!!seq", "", 0
	list.Content = slices.Insert(list.Content, 0, &added)
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(document); err != nil {
		return file, err
	}
	file.New = bytes.ReplaceAll(out.Bytes(), []byte("\n"), []byte(lineEnd(file.Old)))
	return file, nil
}

// parseLog returns the document of a log. One that holds nothing becomes emptyLog, below its comments.
func parseLog(path, text string) (*yaml.Node, error) {
	root, err := yamlfile.ParseOne(path, text)
	if err != nil {
		return nil, err
	}
	if root == nil {
		text = strings.Join(commentLine.FindAllString(text+"\n", -1), "") + emptyLog
	}
	var document yaml.Node
	if yaml.Unmarshal([]byte(text), &document) == nil && !yamlfile.IsNull(document.Content[0]) {
		return &document, nil
	}
	// It is indented with tabs, or an empty document comes first. Only the comments around it are lost.
	return &yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{root}}, nil
}

// bumpsOf returns the value of the key `bumps`, which it adds if need be.
func bumpsOf(root *yaml.Node) *yaml.Node {
	for _, pair := range yamlfile.Pairs(root) {
		if strings.EqualFold(pair.Key.Value, "bumps") {
			return yamlfile.Follow(pair.Value)
		}
	}
	list := &yaml.Node{}
	root.Content = append(root.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: "bumps"}, list)
	return list
}
