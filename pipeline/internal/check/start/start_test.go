package start

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/caasrel/caasrel/images/oci"
	"github.com/caasrel/caasrel/internal/store"
)

// program returns an ELF file for amd64 with a loader, a RUNPATH and libraries, each of which may be missing.
func program(loader, runPath string, needed ...string) string {
	texts := "\x00" + loader + "\x00"
	var dynamic []elf.Dyn64
	add := func(tag elf.DynTag, text string) {
		dynamic = append(dynamic, elf.Dyn64{Tag: int64(tag), Val: uint64(len(texts))})
		texts += text + "\x00"
	}
	add(elf.DT_RUNPATH, runPath)
	for _, name := range needed {
		add(elf.DT_NEEDED, name)
	}
	const headerSize, segmentSize, sectionSize = 64, 56, 64
	const textsAt = headerSize + segmentSize + 3*sectionSize
	header := elf.Header64{
		Type: uint16(elf.ET_DYN), Machine: uint16(elf.EM_X86_64), Version: 1,
		Phoff: headerSize, Phentsize: segmentSize, Phnum: 1, Shoff: headerSize + segmentSize, Shentsize: sectionSize, Shnum: 3,
	}
	copy(header.Ident[:], elf.ELFMAG+"\x02\x01\x01")
	segment := elf.Prog64{Type: uint32(elf.PT_INTERP), Off: textsAt + 1, Filesz: uint64(len(loader))}
	sections := []elf.Section64{
		{},
		{Type: uint32(elf.SHT_STRTAB), Off: textsAt, Size: uint64(len(texts))},
		{Type: uint32(elf.SHT_DYNAMIC), Off: textsAt + uint64(len(texts)), Size: uint64(binary.Size(dynamic)), Link: 1},
	}
	var file bytes.Buffer
	for _, part := range []any{header, segment, sections, []byte(texts), dynamic} {
		_ = binary.Write(&file, binary.LittleEndian, part)
	}
	return file.String()
}

func TestTry(t *testing.T) {
	const glibc, musl = "/lib64/ld-linux-x86-64.so.2", "/lib/ld-musl-x86_64.so.1"
	static := program("", "")
	needsA := program(glibc, "", "liba.so")
	type files map[string]string
	for name, c := range map[string]struct {
		files     files
		user, env string
		// mode is that of /bin/app, which 5:6 owns.
		mode int64
		want string
	}{
		"static":           {files: files{"/bin/app": static}},
		"missing":          {want: `"app", does not exist`},
		"other PATH":       {files: files{"/bin/app": static}, env: "PATH=/opt", want: "does not exist"},
		"text":             {files: files{"/bin/app": "<html>"}, want: "neither a program nor a script"},
		"cut short":        {files: files{"/bin/app": static[:100]}, want: "cut short"},
		"script":           {files: files{"/bin/app": "#! /bin/sh -e\n", "/bin/sh": static}},
		"CRLF":             {files: files{"/bin/app": "#!/bin/sh\r\n", "/bin/sh": static}, want: `"/bin/sh\r"`},
		"env":              {files: files{"/bin/app": "#!/bin/env python\n", "/bin/env": static}, want: `"python"`},
		"loop":             {files: files{"/bin/app": "#!/bin/app\n"}, want: "lead to no program"},
		"no loader":        {files: files{"/bin/app": needsA}, want: "the loader of /bin/app"},
		"library":          {files: files{"/bin/app": needsA, glibc: static, "/usr/lib64/liba.so": static}},
		"its library":      {files: files{"/bin/app": needsA, glibc: static, "/lib/liba.so": program("", "", "libb.so")}, want: "liba.so needs the library libb.so"},
		"only ld.so.conf":  {files: files{"/bin/app": needsA, glibc: static, "/opt/liba.so": static, "/etc/ld.so.conf": "/opt"}, want: "liba.so"},
		"ld.so.cache":      {files: files{"/bin/app": needsA, glibc: static, "/opt/liba.so": static, "/etc/ld.so.cache": "x\x00/opt/liba.so\x00"}},
		"LD_LIBRARY_PATH":  {files: files{"/bin/app": needsA, glibc: static, "/opt/liba.so": static}, env: "LD_LIBRARY_PATH=/x:/opt"},
		"$ORIGIN":          {files: files{"/bin/app": program(glibc, "$ORIGIN/../opt", "liba.so"), glibc: static, "/opt/liba.so": static}},
		"musl":             {files: files{"/bin/app": program(musl, "", "libc.musl-x86_64.so.1", "liba.so"), musl: static, "/usr/local/lib/liba.so": static}},
		"no user":          {files: files{"/bin/app": static}, user: "app", want: "not in /etc/passwd"},
		"no group":         {files: files{"/bin/app": static}, user: "5:app", want: "not in /etc/group"},
		"not executable":   {files: files{"/bin/app": static}, mode: 0o644, want: "root may not execute"},
		"another's":        {files: files{"/bin/app": static}, mode: 0o750, user: "7", want: "7 may not execute"},
		"member of groups": {files: files{"/bin/app": static, "/etc/passwd": "app:x:7:7", "/etc/group": "g:x:6:x,app"}, mode: 0o750, user: "app"},
	} {
		cache := store.Open(t.Context(), t.TempDir(), t.TempDir(), false)
		recipe := oci.Recipe{Arch: "amd64", Codec: oci.Gzip}
		for path, text := range c.files {
			content, err := cache.PutBytes([]byte(text))
			check(t, err)
			f := oci.File{Path: path, Mode: 0o755, UID: 5, GID: 6, Content: content}
			if path == "/bin/app" && c.mode != 0 {
				f.Mode = c.mode
			}
			recipe.Files = append(recipe.Files, f)
		}
		image, err := oci.Assemble(t.Context(), cache, recipe)
		check(t, err)
		fromRecipe, err := oci.ViewOf(t.Context(), cache, nil, recipe.Files)
		check(t, err)
		fromLayers, err := oci.ViewOf(t.Context(), cache, image.Layers, nil)
		check(t, err)
		config := &v1.ConfigFile{Architecture: "amd64", Config: v1.Config{Cmd: []string{"app"}, User: c.user, Env: []string{c.env}}}
		for _, view := range []oci.View{fromRecipe, fromLayers} {
			err := Try(t.Context(), cache, view, config)
			_, isFault := errors.AsType[*Fault](err)
			if c.want == "" && err != nil || c.want != "" && (!isFault || !strings.Contains(fmt.Sprint(err), c.want)) {
				t.Errorf("%s: got %v, want %q", name, err, c.want)
			}
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
