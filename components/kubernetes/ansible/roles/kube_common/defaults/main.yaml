caas_pki_dir: pki

caas_registry: localhost:5000
caas_registry_plain_http: false
# The authority of the registry's certificate: a PEM file where Ansible runs, or its text.
caas_registry_ca: ""
caas_registry_username: ""
caas_registry_password: ""

# If set, hosts install this release's packages from that yum repository.
caas_repo_url: ""

# The limit of each wait, in seconds.
caas_wait_seconds: 300
# The checks of a host to leave out: swap, modules, packages, registry, cgroups, firewalld, networkmanager.
caas_skip_checks: []
caas_kernel_modules: [br_netfilter, nf_conntrack, overlay]

kube_drain_params: [--ignore-daemonsets, --delete-emptydir-data]
