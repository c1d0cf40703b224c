Name: app
Version: 1.0.0
Release: 1%{?dist}
Summary: A component with an image
License: MIT
Source0: %{name}-%{version}.tar.gz

%description
A component with an image.

%prep
%autosetup

%install
install -D -m 0644 content.txt %{buildroot}/usr/share/app/content.txt

%files
/usr/share/app/

%changelog
* Mon Jan 05 2026 Release Team <release@example.com> - 1.0.0-1
- First release
