when: "networking == 'kube-router'"
# The manifests are written for this line. Compare them with upstream's before you leave it.
upstream:
  constraint: "~2.6"
templates: ["ansible/**/*.in"]
images:
  - name: kube-router
    base: docker.io/cloudnativelabs/kube-router:v%{version}
