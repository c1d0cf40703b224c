Name:    kubernetes
Version: 1.34.3
Release: 1%{?dist}
Summary: An example
License: Apache-2.0

%description
An example.
