Name: words
Version: 1.0
Release: 1%{?dist}
Summary: A header that caasrel packs by itself
License: MIT
BuildArch: noarch
%description
A header.
%install
mkdir -p %{buildroot}/usr/include
echo '#define WHOM "world"' > %{buildroot}/usr/include/words.h
%files
/usr/include/words.h
