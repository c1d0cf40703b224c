Name: app
Version: 1
Release: 1
Summary: An image on top of another
License: MIT
%description
An image on top of another.
