%global late late-name
Name: kit
Version: %(cat VERSION)
Release: %autorelease -p
Summary: Takes 100%% of its inputs from the workspace
License: MIT
Source0: %{name}-%{version}.tar.gz
Source1: %{server}/kit.sysusers
Source2: kit-image.tar
Source3: kit.conf
BuildRequires: tar >= 1.2
%sysusers_requires_compat

%description
The folder, a template, a URL, an image and macros. %%{name} stays text.

%prep
%autosetup -n elsewhere

%install
mkdir -p %{buildroot}%{team_dir} %{buildroot}%{_libdir}/pkgconfig
cp -P VERSION kit.conf %{SOURCE2} %{_sourcedir}/extra/link %{_sourcedir}/extra/deep/note.txt %{buildroot}%{team_dir}
printf '%%s\n' "$SOURCE_DATE_EPOCH" > %{buildroot}%{team_dir}/%{late}
printf 'Name: kit\nDescription: Kit\nVersion: 1\n' > %{buildroot}%{_libdir}/pkgconfig/kit.pc
echo '%%config %%{team_dir}/%%{late}' > list

%pre
%sysusers_create_package kit %{SOURCE1}

%post
%systemd_post kit.service

%files -f list
%license VERSION
%doc extra
%{team_dir}/{VERSION,kit.conf,kit-image.tar,note.txt}
%{team_dir}/link
%{_libdir}/pkgconfig/kit.pc

%changelog
%autochangelog
