Name: system
Version: 1
Release: 1
Summary: Tells rpm what Debian has installed
License: MIT
Provides: /bin/sh, /usr/bin/pkg-config, gcc, rtld(GNU_HASH), libc.so.6()(64bit)
Provides: libc.so.6(GLIBC_2.2.5)(64bit), libc.so.6(GLIBC_2.17)(64bit), libc.so.6(GLIBC_2.34)(64bit)
%description
The builder image has these, but not as RPMs.
%files

%package -n golang
Summary: Macros for Go programs
%description -n golang
A spec can be read in full only once this is installed.
%install
mkdir -p %{buildroot}/usr/lib/rpm/macros.d
echo '%%gobuild go build -trimpath -ldflags=-buildid=' > %{buildroot}/usr/lib/rpm/macros.d/macros.go
%files -n golang
/usr/lib/rpm/macros.d/macros.go
