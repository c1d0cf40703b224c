%define COMPONENT flannel
%define RPM_NAME caas-%{COMPONENT}
%define RPM_MAJOR_VERSION 0.27.4
%define RPM_MINOR_VERSION 1
%define IMAGE_TAG %{RPM_MAJOR_VERSION}-%{RPM_MINOR_VERSION}
%define CNI_PLUGIN_VERSION 1.8.0-flannel1

%{!?_roles_path:%global _roles_path %{_sysconfdir}/ansible/roles}

Name:           %{RPM_NAME}
Version:        %{RPM_MAJOR_VERSION}
Release:        %{RPM_MINOR_VERSION}%{?dist}
Summary:        Flannel pod networking
License:        Apache-2.0
URL:            https://github.com/flannel-io/flannel
BuildArch:      noarch
Source0:        %{name}-%{version}.tar.gz

%description
The flannel role: manifests for the node agent and its CNI plugin, with RBAC.

%prep
%autosetup

%install
mkdir -p %{buildroot}%{_roles_path}
cp -R ansible/roles/. %{buildroot}%{_roles_path}/

%files
%{_roles_path}/*

%changelog
