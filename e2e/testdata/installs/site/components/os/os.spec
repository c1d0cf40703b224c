Name: os
Version: 1
Release: 1
Summary: The image that others are built from
License: MIT
%description
The image that others are built from.
