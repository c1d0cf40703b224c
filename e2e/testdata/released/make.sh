#!/bin/bash
# make.sh CAASREL NAME has a released caasrel write NAME.tar.xz beside this script.
# README.md says what is in it.
set -euo pipefail
caasrel=$(realpath "$1")
here=$(dirname "$(realpath "$0")")
work=$(mktemp -d)
mkdir "$work/home" "$work/stored"
cd "$work/stored"

unset "${!CAASREL_@}" NO_PROXY no_proxy
export HOME=$work/home CAASREL_CACHE=$work/cache
export COSIGN_PASSWORD='correct horse 7' CAASREL_RPM_PASSWORD='correct horse 7'
caasrel() { "$caasrel" "$@"; }

# A record signs its registry's address, so the address cannot hold a port that
# changes. The registry is the proxy for a fixed name instead.
registry=registry.localhost
address=127.0.0.1:${PORT:-5917}
export HTTP_PROXY=http://$address HTTPS_PROXY=http://$address
cat >"$work/config.yml" <<END
version: 0.1
log: {level: error, accesslog: {disabled: true}}
storage: {filesystem: {rootdirectory: "$PWD/registry/data"}}
http: {addr: "$address", secret: test, relativeurls: true}
END
docker-registry serve "$work/config.yml" &
trap "kill $!; rm -rf '$work'" EXIT

caasrel keygen --out keys
caasrel keygen --out qa
sign=(--arch amd64 --key ../keys/cosign.key --plain-http)
trust=(--key ../keys/cosign.pub --plain-http)

# base DIR TAG writes an OCI layout whose image has /bin as a link to /usr/bin.
base() {
	mkdir -p "$work/root/usr/bin" "$(dirname "$1")"
	ln -sfn usr/bin "$work/root/bin"
	tar -C "$work/root" --owner=0 --group=0 --numeric-owner -cf "$work/layer.tar" usr/bin bin
	umoci init --layout "$1"
	umoci new --image "$1:$2"
	umoci config --image "$1:$2" --architecture amd64 --no-history
	umoci raw add-layer --image "$1:$2" --no-history "$work/layer.tar"
	umoci gc --layout "$1"
}

small() {
	cp -r "$here/../small/." .
	printf "version: 1\nmirrors: {'https://downloads.example.invalid': ./mirror}\n" >caasrel.yaml
	mkdir -p mirror/1.0.0
	echo 'a tool' >mirror/1.0.0/tool
	echo "      - {src: 'https://downloads.example.invalid/%{version}/tool', dst: /tool}" >>components/app/component.yaml
	export CAASREL_CACHE=$work/stored/cache
	caasrel lock --arch amd64,arm64
	caasrel build --locked --arch amd64,arm64 --repo --registry $registry/dev --plain-http \
		--key ../keys/cosign.key --rpm-key ../keys/rpm.asc --name 2027.1
	if caasrel --help | grep -w approve >/dev/null; then
		caasrel approve releases/2027.1.json "${trust[@]}" --key ../qa/cosign.key
	fi
	caasrel promote releases/2027.1.json --to $registry/prod -o releases/prod.json "${trust[@]}"
	caasrel export releases/prod.json -o ../export.tar "${trust[@]}"
	caasrel list >../small.list
}

folder() {
	cp -r "$here/../small/." .
	caasrel build "${sign[@]}" --rpm-key ../keys/rpm.asc
}

clock() {
	cat >clock.spec <<'END'
Name: clock
Version: 1
Release: 1
Summary: Differs on every build
License: MIT
BuildArch: noarch
%description
Its image stands for one that docker builds.
%build
date +%%N > now
umoci init --layout image
umoci new --image image:now
umoci insert --rootless --image image:now now /now
tar -cf image.tar -C image .
%install
cp now %{buildroot}/now
%files
/now
END
	echo 'images: [{name: clock, archive: image.tar}]' >component.yaml
	caasrel build "${sign[@]}" --no-cache --registry $registry/clock --name old
}

# based [FLAG...] puts files behind a link of the base.
based() {
	base mirror/os 1
	mkdir -p components/app/tools/sub
	printf 'version: 1\nmirrors: {base.example: ./mirror}\n' >caasrel.yaml
	printf 'Name: app\nVersion: 1\nRelease: 1\nSummary: s\nLicense: MIT\n%%description\n%%files\n' >components/app/app.spec
	echo 'a tool' >components/app/tools/sub/tool
	cat >components/app/component.yaml <<'END'
images: [{name: app, base: 'base.example/os:1', env: {PATH: '/a:$PATH'}, files: [{src: tools, dst: /bin, owner: '7'}]}]
END
	caasrel build "${sign[@]}" --name old "$@"
}

siblings() {
	mkdir SPECS
	echo dist >.gitignore
	echo one >data
	for name in a b; do
		cat >SPECS/$name.spec <<END
Name: $name
Version: 1
Release: 1
Summary: Is built from a folder that it shares
License: MIT
BuildArch: noarch
Source0: %{name}-%{version}.tar.gz
%description
%prep
%setup -q
%install
install -D data %{buildroot}/opt/$name
%files
/opt/$name
END
	done
	caasrel build "${sign[@]}" --registry $registry/siblings
}

stock() {
	caasrel init
	cp "$here/../inventory/hosts.yaml" ..
	caasrel pki -i ../hosts.yaml --out ../pki
	caasrel list --all --arch amd64 >../stock.list
	caasrel render kubernetes --no-digests --arch amd64 -i ../hosts.yaml --host master-2 >../stock.master-2
}

bumped() {
	caasrel init
	git init -q
	git config user.name 'Release Team'
	git config user.email release@example.com
	caasrel bump etcd --upstream patch
	caasrel bump kubernetes
	rm -rf .git
}

# stockRecord keeps only the record of a stock build, whose sources are stand-ins.
stockRecord() {
	caasrel init "$work/stock"
	cd "$work/stock"
	printf 'version: 1\nmirrors:\n' >"$work/mirrors"
	for source in $(caasrel list --all --arch amd64 --json | jq -r '.[].sources[]?' | sort -u); do
		path=${source#https://}
		echo "  '${source%"$path"}${path%%/*}': ../mirror/${path%%/*}"
		if [ "$path" = "$source" ]; then
			base "../mirror/${path%:*}" "${path##*:}" >&2
		else
			install -D /dev/stdin "../mirror/$path" <<<$'#!/bin/sh\nexit 1'
		fi
	done | sort -u >>"$work/mirrors"
	cp "$work/mirrors" caasrel.yaml
	caasrel build kubernetes --arch amd64 --rpm --dry-run
	cp dist/dry-run/release.json "$work/stored/stock-record.json"
}

# inside DIR COMMAND... runs a command in a new folder.
inside() (
	mkdir "$1"
	cd "$1"
	"${@:2}"
)

inside small small
inside folder folder
inside clock clock
inside based-folder based
inside based-registry based --registry $registry/based
inside siblings siblings
inside stock stock
inside bumped bumped
(stockRecord)

# This is the only file that names the folder in which it was made.
sed -i "s|$work|/srv|" small/dist/rpms/caasrel.repo
tar --sort=name --owner=0 --group=0 --numeric-owner -cJf "$here/$2.tar.xz" -- *
