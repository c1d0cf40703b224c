all:
  vars:
    ansible_user: root
    caas_pki_dir: ${dir}/pki
    caas_registry: ${registry}
    caas_registry_ca: ${dir}/registry/ca.pem
    caas_registry_username: ${username}
    caas_registry_password: ${password}
    caas_repo_url: ${repository}
    caas_wait_seconds: 240
    # The kernel has no IPIP.
    calico_vxlan: Always
    # The hosts share a kernel and a disk with the machine.
    containerd_cri_settings: {restrict_oom_score_adj: true, cni: {bin_dir: /opt/cni/bin}}
    proxy_extra_params: [--conntrack-max-per-core=0]
    kubelet_extra_params: ["--eviction-hard=memory.available<100Mi", --image-gc-high-threshold=100]
  children:
    caas_master:
      hosts:
        m1: {ansible_host: 10.77.0.11}
        m2: {ansible_host: 10.77.0.12}
        m3: {ansible_host: 10.77.0.13}
    caas_worker:
      hosts:
        w1: {ansible_host: 10.77.0.14}
