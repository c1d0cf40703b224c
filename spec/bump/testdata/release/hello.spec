%global series 2.12

Name:    hello
Version: %{series}.1
Release: 3%{?dist}
Summary: Prints a greeting
License: MIT

%description
Prints a greeting.
