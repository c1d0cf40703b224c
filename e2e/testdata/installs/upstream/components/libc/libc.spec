Name: libc
Version: 1
Release: 1
Summary: This machine's C library and loader
License: LGPL-2.1-or-later
AutoReqProv: no
%description
For another architecture, the package has only a text.
%install
mkdir -p %{buildroot}/usr/share/libc
echo %{_arch} > %{buildroot}/usr/share/libc/arch
echo /usr/share/libc/arch > list
%ifarch %{native}
for library in $(LD_TRACE_LOADED_OBJECTS=1 /bin/sh | sed -n 's|^[^/]*\(/[^ ]*\).*|\1|p'); do
  install -D $library %{buildroot}$library
  echo $library >> list
done
%endif
%files -f list
