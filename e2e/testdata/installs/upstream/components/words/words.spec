Name: words
Version: 1
Release: 1
Summary: What the base has already
License: MIT
BuildArch: noarch
%description
What the base has already.
%files
