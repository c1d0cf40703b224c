%global debug_package %{nil}
%{lua:
rpm.define("tool go" .. "tool")
rpm.define("main " .. ("main"):upper():lower() .. ".go.txt")
rpm.define("distprefix .git1234")
}
Name: %{tool}
Version: 0.3
Release: 1%{?dist}
Summary: A Go program whose spec needs Lua
License: MIT
Source0: %{main}
Source1: words.tar
Source2: image.txt
%description
A Go program.
%prep
cp %{SOURCE0} main.go
%generate_buildrequires
echo golang
%build
%gobuild -o gotool main.go
%install
install -D gotool %{buildroot}%{_bindir}/gotool
install -D -m 644 -t %{buildroot}%{_datadir}/gotool %{SOURCE1} %{SOURCE2}
%files
%{_datadir}/gotool
%{_bindir}/gotool
