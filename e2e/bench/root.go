package main

import (
	"context"
	"fmt"
	"os"

	"github.com/caasrel/caasrel/e2e/internal/rig"
)

// The cases of a build root.
const (
	rootEdited    = "caasrel, a C package in a warm root"
	rootUnchanged = "caasrel, a C package in a warm root, nothing changed"
	rootPeer      = "bubblewrap + dnf + rpmbuild, a C package"
)

// librarySpec is the one package of the root's repository. It also stands for what Debian has installed.
const librarySpec = `Name: salute-devel
Version: 1
Release: 1
Summary: A header
License: MIT
Provides: gcc, make
%description
A header.
%install
mkdir -p %{buildroot}/usr/include
echo '#define SALUTE "hello"' > %{buildroot}/usr/include/salute.h
%files
/usr/include/salute.h
`

const programSpec = `Name: greet
Version: 1.0
Release: 1%{?dist}
Summary: A C program
License: MIT
Source0: greet.c
BuildRequires: gcc, salute-devel
%description
A C program.
%prep
%setup -q -c -T
cp %{SOURCE0} .
%build
gcc -g -O2 -o greet greet.c
%install
install -D greet %{buildroot}%{_bindir}/greet
%files
%{_bindir}/greet
`

const programSource = "#include <salute.h>\n#include <stdio.h>\nint main(void) { puts(SALUTE); }\n"

// withBubblewrap does what mock does with a cached root: a fresh overlay, dnf, and then rpmbuild. dnf's index is cached.
const withBubblewrap = `bwrap --unshare-user --uid 0 --cap-add ALL --overlay-src "$ROOT" --tmp-overlay / --proc /proc --dev /dev \
	--ro-bind "$PWD/components/greet" /src --ro-bind "$PWD/../upstream/dist/rpms" "$PWD/../upstream/dist/rpms" \
	--ro-bind "$PWD/../upstream/dist/rpms" /etc/yum.repos.d --bind "$STAGE/dnf" /var/cache/dnf --bind "$OUT" /out \
	sh -ec 'dnf -qy install gcc salute-devel; rpmbuild -bb -D "_sourcedir /src" -D "_rpmdir /out" /src/greet.spec'`

func (b *bench) root() {
	image := must(rig.BuilderImage(context.Background()))
	b.onStage(func(s stage) {
		upstream, site := s.dir+"/upstream", s.dir+"/site"
		write(upstream+"/salute-devel.spec", librarySpec)
		s.run(upstream, "unset CAASREL_REGISTRY CAASREL_KEY; caasrel build --rpm --repo --rpm-key "+b.path("rpm.asc"))
		check(os.Symlink(image, s.dir+"/deb12"))
		write(site+"/components/greet/greet.spec", programSpec)
		write(site+"/components/greet/greet.c", programSource)
		write(site+"/caasrel.yaml", fmt.Sprintf("dists: [deb12]\nmirrors: {builders.example.com: %s}\nbuildRoots:\n  deb12:\n    image: builders.example.com/deb12:1\n"+
			"    repos: {upstream: {baseurl: 'file://%s/dist/rpms', gpgkey: %s}}\n", s.dir, upstream, b.path("rpm.pub.asc")))
		// Neither side signs or pushes.
		const build = `unset CAASREL_REGISTRY CAASREL_KEY; caasrel build --rpm --locked --out "$OUT"`
		s.run(site, "caasrel lock; "+build+`; rm -r "$OUT"; echo "/* edited */" >> components/greet/greet.c`)
		s.script(rootEdited, site, build)
		s.script(rootUnchanged, site, build)

		// The peer gets the very folder that caasrel unpacked.
		const peer = `ROOT=$(dirname "$STAGE"/cache/folders/*/tree/usr); mkdir -p "$STAGE/dnf"; ` + withBubblewrap
		s.run(site, peer+`; rm -r "$OUT"`)
		s.script(rootPeer, site, peer)
	})
}
