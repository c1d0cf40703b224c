Name: salute
Version: 2.0
Release: 1
Summary: A library
License: MIT
%description
A library.
%package devel
Summary: Its header
Requires: salute = %{version}-%{release}
Provides: pkgconfig(salute) = %{version}
%description devel
Its header.
%install
mkdir -p %{buildroot}/usr/lib/pkgconfig %{buildroot}/usr/include
echo 'const char *salute(void) { return "hello %{release}"; }' | gcc -shared -fPIC -Wl,-soname,libsalute.so.2 -x c -o %{buildroot}/usr/lib/libsalute.so.2 -
ln -s libsalute.so.2 %{buildroot}/usr/lib/libsalute.so
echo 'const char *salute(void);' > %{buildroot}/usr/include/salute.h
printf 'Name: salute\nDescription: A library\nVersion: %{version}\nLibs: -lsalute\n' > %{buildroot}/usr/lib/pkgconfig/salute.pc
%files
/usr/lib/libsalute.so.2
%files devel
/usr/include/salute.h
/usr/lib/libsalute.so
/usr/lib/pkgconfig/salute.pc
