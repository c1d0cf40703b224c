Name: greeter
Version: 1
Release: 1
Summary: A program that needs a library
License: MIT
AutoReqProv: no
Requires: greeter-libs, words
Recommends: greeter-docs
%description
For another architecture, it is a text.
%package libs
Summary: Its library
AutoReqProv: no
Requires: libc
%description libs
Its library.
%package docs
Summary: What it does without
%description docs
What it does without.
%install
mkdir -p %{buildroot}/usr/lib %{buildroot}/usr/bin
cd %{buildroot}/usr
%ifarch %{native}
echo 'const char *greeting(void) { return "hello %{release}"; }' | gcc -shared -fPIC -Wl,-soname,libgreeter.so.1 -x c -o lib/libgreeter.so.1 -
echo 'int puts(const char *); const char *greeting(void); int main(void) { puts(greeting()); }' | gcc -o bin/greeter -x c - -x none lib/libgreeter.so.1
%else
echo %{_arch} > lib/libgreeter.so.1
echo %{_arch} > bin/greeter
%endif
%files
/usr/bin/greeter
%files libs
/usr/lib/libgreeter.so.1
%files docs
