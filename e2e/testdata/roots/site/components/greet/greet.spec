Name: greet
Version: 1.0
Release: 1%{?dist}
Summary: Half of six is %{lua: print(6/2)}
License: MIT
Source0: %{name}-%{version}.tar.gz
BuildRequires: gcc, pkgconfig(salute) >= 2
BuildRequires: words
%description
A C program.
%prep
%autosetup
%build
gcc -g -O2 -o greet src/greet.c $(pkg-config --libs salute)
%install
install -D greet %{buildroot}%{_bindir}/greet
%check
./greet | grep world
%files
%{_bindir}/greet
