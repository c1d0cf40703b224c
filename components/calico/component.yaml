when: "networking == 'calico'"
# The manifests are written for this line. Compare them with upstream's before you leave it.
upstream:
  constraint: "~3.31"
templates: ["ansible/**/*.in"]
images:
  - name: calico-node
    base: quay.io/calico/node:v%{version}
  - name: calico-cni
    base: quay.io/calico/cni:v%{version}
  - name: calico-kube-controllers
    base: quay.io/calico/kube-controllers:v%{version}
