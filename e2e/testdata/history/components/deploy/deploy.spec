Name: deploy
Version: 1.0.0
Release: 1%{?dist}
Summary: A component that embeds the digest of another's image
License: MIT
Source0: %{name}-%{version}.tar.gz

%description
A component that embeds the digest of another's image.

%prep
%autosetup

%install
install -D -m 0644 content.txt %{buildroot}/usr/share/deploy/content.txt
install -m 0644 image.yaml %{buildroot}/usr/share/deploy/

%files
/usr/share/deploy/

%changelog
* Mon Jan 05 2026 Release Team <release@example.com> - 1.0.0-1
- First release
