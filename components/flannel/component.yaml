when: "networking == 'flannel'"
# The manifests are written for this line. Compare them with upstream's before you leave it.
upstream:
  constraint: "~0.27"
templates: ["ansible/**/*.in"]
images:
  - name: flannel
    base: ghcr.io/flannel-io/flannel:v%{version}
  - name: flannel-cni-plugin
    base: ghcr.io/flannel-io/flannel-cni-plugin:v%{CNI_PLUGIN_VERSION}
