# Tags and macros that shape a package, although no script or file list names them.
%global vendor Example
%global packager Builder <builder@example.invalid>
%global distribution Example Linux
%global disturl https://example.invalid/dist
%global disttag ex1
%global bugurl https://example.invalid/bugs
%global modularitylabel a:b:1:c
%global _buildhost builder.example.invalid
%global _changelog_trimage 8640000
%global _mandir /opt/steered/man
%define __spec_install_pre %{___build_pre}\
GREETING=hello
%global __spec_build_post touch built
%global __spec_check_pre exit 0
%undefine _unpackaged_files_terminate_build

Name: steered
Version: 1
Release: 1
Summary: Steered
Summary(de): Gelenkt
Summary(fr): Guidé
License: MIT
SourceLicense: MIT AND ISC
Packager: The tag wins
TranslationURL: https://example.invalid/po
UpstreamReleases: https://example.invalid/releases
ExclusiveOS: Linux
BuildArch: noarch
OrderWithRequires: setup >= 2
Source1: %{flavour}.conf
Source2: licensed.bin
NoSource: 2
%global flavour site

%description
Steered by macros.

%description -l de
Von Makros gelenkt.

%package extra
Summary: More

%description extra
It inherits the tags.

%build
:

%install
test -e built
install -D -m 644 %{SOURCE1} %{buildroot}/opt/steered/$GREETING.conf
install -D -m 644 %{SOURCE2} %{buildroot}%{_mandir}/licensed.txt
touch %{buildroot}/unlisted

%check
false

%files
/opt/steered

%files extra

%changelog
* Mon Jun 01 2026 Team <team@example.invalid> - 1-1
- Kept

* Mon Jan 05 2026 Team <team@example.invalid> - 0-1
- Trimmed
