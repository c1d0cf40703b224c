Name: tool
Version: 1.0.0
Release: 1
Summary: A component with a large source and a small one
License: MIT
Source0: %{name}-%{version}.tar.gz
Source1: https://example.com/tool-%{version}.bin
Source2: https://example.com/tool.conf

%description
Its script leaves a file in the folder that RAN names.

%prep
%autosetup

%install
touch "$RAN/tool"
install -D -m 0644 %{SOURCE1} %{buildroot}/usr/share/tool/tool.bin
install -m 0644 %{SOURCE2} %{buildroot}/usr/share/tool/
date +%%s%%N > %{buildroot}/usr/share/tool/built

%files
/usr/share/tool/

%changelog
* Mon Jan 05 2026 Release Team <release@example.com> - 1.0.0-1
- First release
