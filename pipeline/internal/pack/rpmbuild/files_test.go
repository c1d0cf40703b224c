package rpmbuild_test

import (
	"bytes"
	"maps"
	"slices"
	"testing"

	"github.com/sassoftware/go-rpmutils"
)

func TestFileDirectives(t *testing.T) {
	b := newBuilder(t)
	pkg := b.buildOne(b.request(`%build
echo manual >README
echo terms >COPYING
echo /opt/listed >extra.list
%install
cd %{buildroot}
mkdir -p etc/app opt/tree/sub usr/bin
echo setting >etc/app/app.conf
echo program >usr/bin/app
ln -s app usr/bin/alias
touch opt/listed opt/tree/sub/a opt/tree/skipped 'opt/two words'
%files -f extra.list
%doc README
%license COPYING
%dir %attr(0750,app,adm) /etc/app
%config(noreplace) %verify(not md5 size mtime) /etc/app/app.conf
%attr(4755,-,-) %caps(cap_net_raw=ep) /usr/bin/app
/usr/bin/al*
%ghost %attr(0600,-,-) /var/log/app.log
%defattr(0640,data,data,0710)
/opt/tree
%exclude /opt/tree/skipped
"/opt/two words"
`))
	want := map[string]string{
		"/etc/app":                        describe(0o40750, "app:adm", 0),
		"/etc/app/app.conf":               describe(0o100644, "root:root", rpmutils.RPMFILE_CONFIG|rpmutils.RPMFILE_NOREPLACE),
		"/opt/listed":                     describe(0o100640, "data:data", 0),
		"/opt/tree":                       describe(0o40710, "data:data", 0),
		"/opt/tree/sub":                   describe(0o40710, "data:data", 0),
		"/opt/tree/sub/a":                 describe(0o100640, "data:data", 0),
		"/opt/two words":                  describe(0o100640, "data:data", 0),
		"/usr/bin/alias":                  describe(0o120777, "root:root", 0),
		"/usr/bin/app":                    describe(0o104755, "root:root", 0),
		"/usr/share/doc/app":              describe(0o40755, "root:root", 0),
		"/usr/share/doc/app/README":       describe(0o100644, "root:root", rpmutils.RPMFILE_DOC),
		"/usr/share/licenses/app":         describe(0o40755, "root:root", 0),
		"/usr/share/licenses/app/COPYING": describe(0o100644, "root:root", rpmutils.RPMFILE_LICENSE),
		"/var/log/app.log":                describe(0o100600, "root:root", rpmutils.RPMFILE_GHOST),
	}
	if !maps.Equal(pkg.files, want) {
		t.Errorf("got files\n%v\nwant\n%v", pkg.files, want)
	}
	if got := pkg.links["/usr/bin/alias"]; got != "app" {
		t.Errorf("the link points to %q", got)
	}
	b.wantContent(pkg, "/etc/app/app.conf", "setting\n")
	b.wantContent(pkg, "/usr/share/licenses/app/COPYING", "terms\n")
	b.wantTag(pkg, rpmutils.FILECAPS, "cap_net_raw=ep")
	b.wantTag(pkg, rpmutils.PROVIDENAME, "app", "app(x86-64)", "config(app)")

	verify, err := pkg.GetUint32s(rpmutils.FILEVERIFYFLAGS)
	b.check(err)
	skipped := ^verify[slices.Index(slices.Sorted(maps.Keys(want)), "/etc/app/app.conf")]
	if skipped != rpmutils.RPMVERIFY_MD5|rpmutils.RPMVERIFY_FILESIZE|rpmutils.RPMVERIFY_MTIME {
		t.Errorf("%%verify skips the bits %b", skipped)
	}
}

func TestSubpackagesAndScriptlets(t *testing.T) {
	b := newBuilder(t)
	packages := b.build(b.request(`Requires: etcd >= 3.5
%package data
Summary: Its data
BuildArch: noarch
%package -n unwritten
Summary: Has no files section
%build
echo 'echo from %%{name}' >post.sh
%install
mkdir -p %{buildroot}/opt
printf '#!/usr/bin/python3\n' >%{buildroot}/opt/run
chmod 755 %{buildroot}/opt/run
echo table >%{buildroot}/opt/data
%pre -p /bin/bash
echo before
%post -f post.sh
echo after
%triggerin -- kubelet
echo triggered
%files
/opt/run
%files data
/opt/data
`))
	names := slices.Sorted(maps.Keys(packages))
	if !slices.Equal(names, []string{"app-1.2-3.x86_64.rpm", "app-data-1.2-3.noarch.rpm"}) {
		t.Fatalf("got packages %q", names)
	}
	app := packages[names[0]]
	b.wantTag(app, rpmutils.PREIN, "echo before")
	b.wantTag(app, rpmutils.PREINPROG, "/bin/bash")
	b.wantTag(app, rpmutils.POSTIN, "echo after\necho from app\n")
	b.wantTag(app, rpmutils.TRIGGERNAME, "kubelet")
	b.wantTag(app, rpmutils.TRIGGERSCRIPTS, "echo triggered")
	b.wantTag(app, rpmutils.REQUIRENAME, "etcd", "/bin/bash", "/bin/sh", "/usr/bin/python3")
	b.wantTag(app, rpmutils.REQUIREVERSION, "3.5")

	data := packages[names[1]]
	b.wantContent(data, "/opt/data", "table\n")
	if len(data.files) != 1 || data.HasTag(rpmutils.POSTIN) {
		t.Errorf("the subpackage took something of the main one: %v", data.files)
	}
}

func TestPayloadFormats(t *testing.T) {
	for setting, want := range map[string]string{"w3.zstdio": "zstd", "w2.xzdio": "xz", "w9.gzdio": "gzip"} {
		t.Run(want, func(t *testing.T) {
			b := newBuilder(t)
			pkg := b.buildOne(b.request("%global _binary_payload " + setting + "\n%install\necho text >%{buildroot}/a\n%files\n/a\n"))
			b.wantTag(pkg, rpmutils.PAYLOADCOMPRESSOR, want)
			b.wantContent(pkg, "/a", "text\n")
		})
	}
}

func TestManualPagesAreCompressed(t *testing.T) {
	b := newBuilder(t)
	pkg := b.buildOne(b.request(`%install
mkdir -p %{buildroot}%{_mandir}/man1
echo page >%{buildroot}%{_mandir}/man1/app.1
ln -s app.1 %{buildroot}%{_mandir}/man1/alias.1
%files
%{_mandir}/man1/*.1.gz
`))
	if got := pkg.contents["/usr/share/man/man1/app.1.gz"]; !bytes.HasPrefix([]byte(got), []byte{0x1f, 0x8b}) {
		t.Errorf("the page is no gzip file: %q", got)
	}
	if got := pkg.links["/usr/share/man/man1/alias.1.gz"]; got != "app.1.gz" {
		t.Errorf("the link points to %q", got)
	}
}

func TestTwoCachesGiveTheSameBytes(t *testing.T) {
	const text = "%install\ncd %{buildroot}\necho $SOURCE_DATE_EPOCH >a\nln a b\n%files\n/a\n/b\n"
	first := newBuilder(t)
	second := newBuilder(t)
	if !bytes.Equal(first.buildOne(first.request(text)).raw, second.buildOne(second.request(text)).raw) {
		t.Error("the packages differ")
	}
}
