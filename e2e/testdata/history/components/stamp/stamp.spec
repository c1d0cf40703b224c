Name: stamp
Version: 1.0.0
Release: 1%{?dist}
Summary: A component whose script is not repeatable
License: MIT
Source0: %{name}-%{version}.tar.gz

%description
A component whose script is not repeatable.

%prep
%autosetup

%install
install -D -m 0644 content.txt %{buildroot}/usr/share/stamp/content.txt
date +%%s%%N > %{buildroot}/usr/share/stamp/built

%files
/usr/share/stamp/

%changelog
* Mon Jan 05 2026 Release Team <release@example.com> - 1.0.0-1
- First release
