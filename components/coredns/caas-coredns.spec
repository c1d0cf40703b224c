%define COMPONENT coredns
%define RPM_NAME caas-%{COMPONENT}
%define RPM_MAJOR_VERSION 1.12.1
%define RPM_MINOR_VERSION 1
%define IMAGE_TAG %{RPM_MAJOR_VERSION}-%{RPM_MINOR_VERSION}

%{!?_roles_path:%global _roles_path %{_sysconfdir}/ansible/roles}

Name:           %{RPM_NAME}
Version:        %{RPM_MAJOR_VERSION}
Release:        %{RPM_MINOR_VERSION}%{?dist}
Summary:        CoreDNS cluster DNS
License:        Apache-2.0
URL:            https://coredns.io/
BuildArch:      noarch
Source0:        %{name}-%{version}.tar.gz

%description
The coredns role: the cluster's DNS service, with its RBAC.

%prep
%autosetup

%install
mkdir -p %{buildroot}%{_roles_path}
cp -R ansible/roles/. %{buildroot}%{_roles_path}/

%files
%{_roles_path}/*

%changelog
