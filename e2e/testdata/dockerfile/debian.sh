# Usage: debian.sh MIRROR UMOCI DEB
# Makes the image MIRROR/debian:12-slim and the package MIRROR/DEB from the packages
# that this Debian machine has installed. That takes a second, and no network.
set -euo pipefail
mirror=$1 umoci=$2 deb=$1/$3
base=(base-files coreutils dash libacl1 libattr1 libbz2-1.0 libc6 libgcc-s1 libpcre2-8-0 libselinux1)
base=("${base[@]/%/:$(dpkg --print-architecture)}")
cd "$mirror"

# Slim machines leave out some of the files that dpkg lists.
present() {
    dpkg-query -L "$@" | grep '^/[^.]' | grep -v '^/usr/share/\(locale\|man\|info\)' | while read -r path; do
        [ ! -e "$path" ] || echo "${path#/}"
    done
}

# dpkg lists /bin/dash, which is in /usr/bin. A layer has each file under its real path.
mkdir -p database/var/lib/dpkg
dpkg-query -s "${base[@]}" >database/var/lib/dpkg/status
present "${base[@]}" | sed -E 's,^(s?bin|lib|lib64)/,usr/&,' | sort -u | tar -cf base.tar -C / --no-recursion -T -
tar -rf base.tar -C database --owner=0 --group=0 var/lib/dpkg
"$umoci" init --layout debian
"$umoci" new --image debian:12-slim
"$umoci" raw add-layer --image debian:12-slim base.tar
"$umoci" config --image debian:12-slim --config.env PATH=/usr/sbin:/usr/bin

mkdir -p -m 755 package/DEBIAN "$(dirname "$deb")"
dpkg-query -s bzip2 | grep -v '^Status:' >package/DEBIAN/control
present bzip2 | grep '^\(usr/\)\?bin/' | tar -c -C / -T - | tar -x -C package
dpkg-deb --root-owner-group --build package "$deb"
