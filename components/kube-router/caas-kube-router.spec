%define COMPONENT kube-router
%define RPM_NAME caas-%{COMPONENT}
%define RPM_MAJOR_VERSION 2.6.3
%define RPM_MINOR_VERSION 1
%define IMAGE_TAG %{RPM_MAJOR_VERSION}-%{RPM_MINOR_VERSION}

%{!?_roles_path:%global _roles_path %{_sysconfdir}/ansible/roles}

Name:           %{RPM_NAME}
Version:        %{RPM_MAJOR_VERSION}
Release:        %{RPM_MINOR_VERSION}%{?dist}
Summary:        Pod networking with kube-router
License:        Apache-2.0
URL:            https://www.kube-router.io/
BuildArch:      noarch
Source0:        %{name}-%{version}.tar.gz

%description
The kube_router role: manifests for pod routing and network policy, with RBAC.

%prep
%autosetup

%install
mkdir -p %{buildroot}%{_roles_path}
cp -R ansible/roles/. %{buildroot}%{_roles_path}/

%files
%{_roles_path}/*

%changelog
