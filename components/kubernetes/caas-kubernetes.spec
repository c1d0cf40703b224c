%define COMPONENT kubernetes
%define RPM_NAME caas-%{COMPONENT}
%define RPM_MAJOR_VERSION 1.34.3
%define RPM_MINOR_VERSION 1
%define IMAGE_TAG %{RPM_MAJOR_VERSION}-%{RPM_MINOR_VERSION}
%define KUBERNETESPAUSE_VERSION 3.10.1

%{!?_roles_path:%global _roles_path %{_sysconfdir}/ansible/roles}
%{!?_unitdir:%global _unitdir /usr/lib/systemd/system}

# The binaries ship as upstream built them.
%global debug_package %{nil}
%global __os_install_post %{nil}

%ifarch x86_64
%global goarch amd64
%endif
%ifarch aarch64
%global goarch arm64
%endif
%ifarch ppc64le s390x
%global goarch %{_target_cpu}
%endif

Name:           %{RPM_NAME}
Version:        %{RPM_MAJOR_VERSION}
Release:        %{RPM_MINOR_VERSION}%{?dist}
Summary:        The kubelet, kubectl and the roles that deploy Kubernetes
License:        Apache-2.0
URL:            https://kubernetes.io/
Source0:        %{name}-%{version}.tar.gz
Source1:        https://dl.k8s.io/v%{version}/bin/linux/%{goarch}/kubelet
Source2:        https://dl.k8s.io/v%{version}/bin/linux/%{goarch}/kubectl

Requires:       caas-hyperkube = %{version}
Requires:       caas-pause = %{KUBERNETESPAUSE_VERSION}

%description
The kubelet with its unit, kubectl, and the Ansible roles kube_master, for the
control plane, kube_node, for every host, and kube_common, which they share.

%prep
%autosetup

%install
install -D -m 0755 %{SOURCE1} %{buildroot}%{_bindir}/kubelet
install -D -m 0755 %{SOURCE2} %{buildroot}%{_bindir}/kubectl
install -D -m 0644 kubelet.service %{buildroot}%{_unitdir}/kubelet.service
mkdir -p %{buildroot}%{_roles_path} %{buildroot}%{_sysconfdir}/kubernetes/manifests
cp -R ansible/roles/. %{buildroot}%{_roles_path}/
install -D -m 0644 -t %{buildroot}%{_datadir}/caas ansible/*.yaml

%post
%{?systemd_post:%systemd_post kubelet.service}

%preun
%{?systemd_preun:%systemd_preun kubelet.service}

%postun
%{?systemd_postun_with_restart:%systemd_postun_with_restart kubelet.service}

%files
%{_bindir}/kubelet
%{_bindir}/kubectl
%{_unitdir}/kubelet.service
%dir %{_sysconfdir}/kubernetes
%dir %{_sysconfdir}/kubernetes/manifests
%{_roles_path}/*
%{_datadir}/caas/

%changelog
