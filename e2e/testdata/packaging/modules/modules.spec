%global __requires_exclude ^pkgconfig.hidden. >= 2
%global __python_exclude_path /vendored/
%global __arch_install_post echo "for %{name}" > %{buildroot}/opt/modules/stamp

Name: modules
Version: 1.4
Release: 1
Summary: Has a file of each kind that gives dependencies
License: MIT

%description
And some that only look so.

%package quiet
Summary: Generates no requirement
AutoReq: no

%description quiet
It still provides its module.

%install
cd %{buildroot}
mkdir -p .%{_libdir}/pkgconfig .%{_datadir}/{pkgconfig,applications,metainfo,doc/modules} .%{_bindir} .%{_rpmmacrodir} opt/modules \
  usr/lib/python3.9/site-packages usr/lib64/python3.12/vendored
cat > .%{_libdir}/pkgconfig/shapes2.pc <<'END'
major=1 # A comment.
version=${major}.4
Name: Shapes
Description: Draws
Version: ${version} beta
Requires: zlib >= 1.2, expat pixman-1 < 0.50 \
  hidden >= 2
Requires.private: zlib, libpng = ${major}.6
Provides: figures = 0.9
END
ln -s shapes2.pc .%{_libdir}/pkgconfig/shapes.pc
printf 'Name: Undescribed\nVersion: 1\nRequires: nothing\n' > .%{_datadir}/pkgconfig/broken.pc
printf 'Name: Quiet\nDescription: Q\nVersion: 2\nRequires: zlib\n' > .%{_datadir}/pkgconfig/quiet.pc
cp .%{_datadir}/pkgconfig/quiet.pc opt/modules/elsewhere.pc

touch usr/lib/python3.9/site-packages/shapes.py usr/lib64/python3.12/vendored/six.py .%{_bindir}/python3.13
printf '[Desktop Entry]\nType=Application\nMimeType=image/png;text/plain;\n' > .%{_datadir}/applications/shapes.desktop
printf '[Desktop Entry]\nType=Link\n' > .%{_datadir}/applications/link.desktop
touch .%{_datadir}/metainfo/shapes.metainfo.xml
printf '# %%%%not_this\n%%%%shapes_dir /opt \\\n%%%%nor_this\n%%%%draw(x) y\n%%%%__private 1\n' > .%{_rpmmacrodir}/macros.shapes

printf '#!/usr/bin/raised\n' > .%{_bindir}/raised
for name in .%{_bindir}/lowered opt/modules/guide .%{_datadir}/doc/modules/example; do
  printf '#!/usr/bin/%%s\n' "${name##*/}" > $name
  chmod 755 $name
done
printf '#!/usr/bin/perl\nprint 1;\n\n=pod\n\nuse It::Wisely;\n\n=cut\n' > .%{_bindir}/plain
chmod 755 .%{_bindir}/plain

echo '# libshapes.la - a libtool library file' > opt/modules/plugin.la
cp opt/modules/plugin.la .%{_libdir}/libshapes.la
echo 'The sixth note.' > opt/modules/note.la

%files
%{_libdir}/pkgconfig
%{_datadir}/{pkgconfig/broken.pc,applications,metainfo,doc/modules}
%{_rpmmacrodir}/*
/usr/lib*/python3.*
%{_bindir}/{python3.13,plain}
%attr(755,root,root) %{_bindir}/raised
%attr(644,root,root) %{_bindir}/lowered
%dir /opt/modules
/opt/modules/[ensp]*
%doc /opt/modules/guide

%files quiet
%{_datadir}/pkgconfig/quiet.pc
