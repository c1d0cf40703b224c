package main

import "os"

const nfpmConfig = `name: caas-kubernetes
arch: amd64
version: 1.34.3
release: ${RELEASE}
rpm: {compression: zstd}
contents:
  - {src: %[1]s/kubelet, dst: /usr/bin/kubelet}
  - {src: %[1]s/kubectl, dst: /usr/bin/kubectl}
  - {src: roles, dst: /etc/ansible/roles, type: tree}
`

// peerSpec has threaded zstd, and none of the steps that only cost time here.
const peerSpec = `%global __os_install_post %{nil}
%global _build_id_links none
%global _binary_payload w3T0.zstdio
Name: caas-kubernetes
Version: 1.34.3
Release: 1
Summary: Kubernetes
License: Apache-2.0
%description
Kubernetes.
%install
install -D -t %{buildroot}/usr/bin $BIN/kubelet $BIN/kubectl
mkdir -p %{buildroot}/etc/ansible
cp -R %{_sourcedir}/roles %{buildroot}/etc/ansible
%files
/usr/bin/*
/etc/ansible/roles
`

// peerFunctions sign with no network, and stream each layer to crane.
const peerFunctions = `
sign() { cosign sign -y --key "$CAASREL_KEY" --use-signing-config=false --new-bundle-format=false --tlog-upload=false "$1"; }
with_nfpm() { nfpm package -p rpm -t "$OUT"; }
with_rpmbuild() { rpmbuild -bb -D "_topdir $STAGE/top" -D "_rpmdir $OUT" -D "_sourcedir $PWD" peer.spec; }
with_crane() {
	name=$1; shift
	sign "$(tar -cf - -C "$BIN" "$@" | crane append --oci-empty-base -f - -t "$CAASREL_REGISTRY/$name:$RELEASE")"
}
with_buildah() {
	name=$1; shift
	tool() { buildah --root "$STAGE/root-$name" --runroot "$STAGE/run-$name" --storage-driver vfs "$@"; }
	container=$(tool from scratch)
	(cd "$BIN" && tool copy -q "$container" "$@" /)
	tool commit -q --disable-compression=false --tls-verify=false "$container" "docker://$CAASREL_REGISTRY/$name:$RELEASE"
	sign "$CAASREL_REGISTRY/$name:$RELEASE"
}
start() { "$@" & started+=($!); }
join() { for pid in "${started[@]}"; do wait "$pid"; done; }
control_plane="hyperkube kube-apiserver kube-controller-manager kube-scheduler kube-proxy"
defaults="-C $PWD roles/kube_master/defaults"
export RELEASE=1
`

// chain times nfpm, crane and cosign. They keep no cache, so an empty runner is no slower.
func (s stage) chain(suffix string) {
	dir := s.dir + "/peers"
	check(os.CopyFS(dir, os.DirFS(s.path("peers"))))
	s.script(chainCold+suffix, dir, peerFunctions+`start with_nfpm; start with_crane $control_plane $defaults;
		start with_crane etcd etcd etcdctl; start with_crane coredns coredns; join`)
	// Only what the edit touches is made again.
	s.script(chainEdited+suffix, dir, peerFunctions+`RELEASE=2; echo "# edited" >> roles/kube_master/defaults/main.yaml.in
		start with_nfpm; start with_crane $control_plane $defaults; join`)
}

func (b *bench) peers() {
	b.onStage(func(s stage) { s.chain("") })
	for _, c := range [][2]string{
		{buildahCold, `start with_rpmbuild; start with_buildah $control_plane $PWD/roles/kube_master/defaults;
			start with_buildah etcd etcd etcdctl; start with_buildah coredns coredns; join`},
		{nfpmAlone, "with_nfpm"},
		{rpmbuildAlone, "with_rpmbuild"},
	} {
		b.onStage(func(s stage) { s.script(c[0], b.path("peers"), peerFunctions+c[1]) })
	}
}
