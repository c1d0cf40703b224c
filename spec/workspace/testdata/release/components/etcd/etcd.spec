Name:    etcd
Version: 3.6.5
Release: 2%{?dist}
Summary: An example
License: Apache-2.0

%description
An example.
