package rpmbuild

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/process"
	"github.com/caasrel/caasrel/spec"
)

// These name steps in Result.AfterInstall, as the names of fileKinds do. Records store them.
const (
	libtoolStep = "remove-la-files"
	ownStep     = "install-post"
)

// installPost names the scripts of those steps. As "install", each would run %__spec_install_pre again.
const installPost = "__spec_install_post"

// finishInstall takes the steps that rpmbuild takes after %install, but for stripping.
func (b *build) finishInstall(ctx context.Context, install *spec.Script) error {
	if err := b.compressManuals(ctx, install); err != nil {
		return err
	}
	if err := b.removeLibtoolArchives(ctx, install); err != nil {
		return err
	}
	commands := ownCommands(b.Spec)
	if commands == "" {
		return nil
	}
	b.afterInstall = append(b.afterInstall, ownStep)
	return b.shell(ctx, installPost, install, b.inBuildDir("."), commands)
}

const (
	libtoolMark = ".la - a libtool library file"
	// libtoolCommand removes the archives in a source RPM's rebuild, also with an rpm that has no script for that.
	libtoolCommand = `find "$RPM_BUILD_ROOT" -type f -name '*.la' -exec grep -qF '` + libtoolMark + `' {} ';' -delete`
)

var listsLibtoolArchive = lazily(`\.la("|\s|$)`)

// removesLibtoolArchives is true as from rpm 4.17.1 on, unless the spec turns that off or asks for one by name.
func (b *build) removesLibtoolArchives() bool {
	// The distributions with an older rpm are those with an older glibc. Only the release
	// counts, because packages with one name must have one content.
	if distributionIn(b.Spec.Main().Tag("release")).lacksGlibc("2.35") {
		return false
	}
	for _, name := range []string{"__spec_install_post", "__os_install_post", "__brp_remove_la_files"} {
		if b.Spec.Undefines(name) || dropsStep(b.Spec, name, "brp-remove-la-files") {
			return false
		}
	}
	return !slices.ContainsFunc(b.Spec.Lines, func(l spec.SectionLine) bool {
		return l.Section == "files" && listsLibtoolArchive().MatchString(l.Text) && !strings.Contains(l.Text, "%exclude") && !strings.Contains(l.Text, "#")
	})
}

// dropsStep reports whether a spec redefines a macro so that one of rpm's scripts no longer runs.
func dropsStep(s *spec.Spec, macro, script string) bool {
	value := s.Macro(macro)
	return s.Defines(macro) && !strings.Contains(value, script) && !strings.Contains(value, "install_post")
}

func (b *build) removeLibtoolArchives(ctx context.Context, install *spec.Script) error {
	if !b.removesLibtoolArchives() {
		return nil
	}
	var script []string
	// A folder that cannot be read is reported when the files are listed.
	_ = filepath.WalkDir(b.root(), func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() && strings.HasSuffix(path, ".la") && strings.Contains(b.textOf(path), libtoolMark) {
			script = append(script, "rm -f "+process.Quote(path))
		}
		return nil
	})
	if script == nil {
		return nil
	}
	b.afterInstall = append(b.afterInstall, libtoolStep)
	return b.shell(ctx, installPost, install, b.top, strings.Join(script, "\n"))
}

var (
	// rpmsOwnStep is a script of rpm's, or a macro that only rpm has, in the place of a command.
	rpmsOwnStep = lazily(`(?m)(^|[\s;&|])(?:(?:ba)?sh )?/usr/lib/rpm/[^\s;&|]+|((?:^|[;&|])[ \t]*)%(?:\{[^}]*\}|\w+)`)
	noCommand   = lazily(`(?m)(^|[;&|])[ \t]*(:|#|(/usr)?(/bin/)?true\b)[^;&|\n]*`)
)

// ownCommands returns what a spec adds to the steps after %install, or "".
func ownCommands(s *spec.Spec) string {
	text := s.Macro("__arch_install_post") + "\n" + s.Macro("__os_install_post")
	if s.Defines("__spec_install_post") {
		text = s.Macro("__spec_install_post")
	}
	if strings.TrimSpace(text) == "" {
		return ""
	}
	text = rpmsOwnStep().ReplaceAllString(text, "$1$2:")
	if strings.Trim(noCommand().ReplaceAllString(text, ""), " \t\n;&|") == "" {
		return ""
	}
	return strings.TrimSpace(text)
}
