%define COMPONENT calico
%define RPM_NAME caas-%{COMPONENT}
%define RPM_MAJOR_VERSION 3.31.2
%define RPM_MINOR_VERSION 1
%define IMAGE_TAG %{RPM_MAJOR_VERSION}-%{RPM_MINOR_VERSION}

%{!?_roles_path:%global _roles_path %{_sysconfdir}/ansible/roles}

Name:           %{RPM_NAME}
Version:        %{RPM_MAJOR_VERSION}
Release:        %{RPM_MINOR_VERSION}%{?dist}
Summary:        Calico pod networking
License:        Apache-2.0
URL:            https://www.tigera.io/project-calico/
BuildArch:      noarch
Source0:        %{name}-%{version}.tar.gz

%description
The calico role: manifests for the node agent, the CNI plugin and the
controllers, with their resource definitions and RBAC.

%prep
%autosetup

%install
mkdir -p %{buildroot}%{_roles_path}
cp -R ansible/roles/. %{buildroot}%{_roles_path}/

%files
%{_roles_path}/*

%changelog
