dependencies: [kube_common]
