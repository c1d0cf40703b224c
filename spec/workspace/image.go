package workspace

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/spec/rpm/filecaps"
	"github.com/caasrel/caasrel/spec/rpm/rpmscript"
)

var (
	imageName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z0-9]+(([._/]|__|-+)[a-z0-9]+)*$`) })
	imageTag  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w[\w.-]*$`) })
)

// completeImage fills in an image's defaults, and refuses what cannot be built.
func (c *Component) completeImage(image *Image) error {
	image.Tag = asTag(cmp.Or(image.Tag, c.Tag))
	if image.From != "" && image.Base+image.Archive != "" {
		return image.Pos.Errorf("image %s has both `from` and a base or an archive", image.Name).Hint("keep one of the two")
	}
	if err := image.completeInstall(); err != nil {
		return err
	}
	image.Base = c.UpstreamForm(image.Base)
	if strings.EqualFold(image.Base, "scratch") {
		image.Base = ""
	}
	switch {
	case !imageName().MatchString(image.Name):
		return image.Pos.Errorf("%q is no valid image name", image.Name).Hint("use lower-case letters, digits, and . _ - / between them")
	case !imageTag().MatchString(image.Tag) || len(image.Tag) > 128:
		return image.Pos.Errorf("%q is no valid image tag", image.Tag).Hint("use up to 128 letters, digits and . _ -")
	case image.Base != "" && image.Archive != "":
		return image.Pos.Errorf("image %s has both a base and an archive", image.Name).Hint("keep one of the two")
	}
	command := image.Entrypoint
	if command == nil && image.Base+image.From+image.Archive == "" {
		command = image.Cmd
	}
	if len(command) == 1 && strings.Contains(command[0], " ") {
		return image.Pos.Errorf("the command %q is one word, and no shell will split it", command[0]).
			Hint("write it as a list: [%s]", strings.Join(strings.Fields(command[0]), ", "))
	}
	for i, port := range image.Ports {
		image.Ports[i] = strings.ToLower(port)
		number, protocol, _ := strings.Cut(image.Ports[i], "/")
		if _, err := strconv.ParseUint(number, 10, 16); err != nil || !slices.Contains([]string{"", "tcp", "udp", "sctp"}, protocol) {
			return image.Pos.Errorf("%q is no port", port).Hint("write it as 443 or 53/udp")
		}
	}
	for i, source := range image.Packages {
		if source == "" {
			return image.Pos.Errorf("image %s has an empty item in `packages`", image.Name).Hint("give a path or a URL, or remove it")
		}
		if IsURL(source) {
			image.Packages[i] = c.UpstreamForm(source)
		}
	}
	for i := range image.Files {
		if err := c.completeFile(&image.Files[i]); err != nil {
			return err
		}
	}
	return nil
}

func (c *Component) completeFile(f *ImageFile) error {
	if IsURL(f.Src) {
		f.Src = c.UpstreamForm(f.Src)
	}
	// The build root's path may hold the distribution, which an image does not depend on.
	if root := c.Spec.Macro("buildroot"); f.Built != "" && strings.HasPrefix(f.Built+"/", root+"/") {
		f.Built = rpmscript.BuildRootMacro + strings.TrimPrefix(f.Built, root)
	}
	origins := slices.DeleteFunc([]string{f.Src, f.Built, f.Link}, func(origin string) bool { return origin == "" })
	switch {
	case len(origins) != 1:
		return f.Pos.Errorf("a file needs either `src` or `link` or `built`").Hint("set exactly one of the three")
	case !path.IsAbs(f.Dst):
		return f.Pos.Errorf("dst %q is no absolute path", f.Dst).Hint("start it with /")
	case path.IsAbs(f.Built) && !strings.HasPrefix(f.Built, rpmscript.TopDir+"/"):
		return f.Pos.Errorf("built %q is outside the build's folder", f.Built).Hint("write %%{buildroot}%s for what %%install makes", f.Built)
	case f.Link != "" && f.Unpack:
		return f.Pos.Errorf("a link cannot be unpacked").Hint("name the archive with `src` or `built`")
	case f.Strip < 0:
		return f.Pos.Errorf("strip %d is no number of folders", f.Strip).Hint("write 1 to take off the archive's top folder")
	case f.Strip > 0 && !f.Unpack:
		return f.Pos.Errorf("`strip` is for an archive that is unpacked").Hint("add `unpack: true`, or remove it")
	case f.Caps != "" && (f.Link != "" || f.Unpack):
		return f.Pos.Errorf("`caps` is for one program, not for a link or an archive").Hint("give the program an entry of its own")
	}
	value, err := filecaps.Parse(f.Caps)
	if err != nil {
		return problem.Locate(err, f.Pos)
	}
	if f.Caps != "" && value == nil {
		return f.Pos.Errorf("caps %q permits nothing", f.Caps).Hint("end it with =ep, or remove it")
	}
	_, _, _, err = f.Attributes()
	return err
}

// RunsSpec reports whether the image takes anything that the spec's scripts make.
func (image *Image) RunsSpec() bool {
	return image.Archive != "" || slices.ContainsFunc(image.Files, func(f ImageFile) bool { return f.Built != "" })
}

// Attributes returns the file's mode, which is 0 if not set, and its owner.
func (f ImageFile) Attributes() (mode int64, uid, gid int, err error) {
	mode, err = strconv.ParseInt(strings.TrimPrefix(cmp.Or(f.Mode, "0"), "0o"), 8, 13)
	if err != nil || mode < 0 {
		return 0, 0, 0, f.Pos.Errorf("mode %q is not octal", f.Mode).Hint("write it as 0755")
	}
	user, group, _ := strings.Cut(cmp.Or(f.Owner, "0"), ":")
	uid, err = strconv.Atoi(user)
	if err == nil {
		gid, err = strconv.Atoi(cmp.Or(group, user))
	}
	if err != nil {
		return 0, 0, 0, f.Pos.Errorf("owner %q is not numeric", f.Owner).Hint("write it as UID or UID:GID")
	}
	return mode, uid, gid, nil
}

// FindImage returns an image of the release, and its component.
func (w *Workspace) FindImage(name string) (*Component, *Image, error) {
	var known []string
	for _, c := range w.Components {
		for i := range c.Manifest.Images {
			if image := &c.Manifest.Images[i]; image.Name == name {
				return c, image, nil
			}
			known = append(known, c.Manifest.Images[i].Name)
		}
	}
	return nil, nil, problem.New("the release has no image %q", name).Hint("%s", problem.Suggest(name, known))
}
