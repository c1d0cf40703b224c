# What the tasks pass to their modules.
etcd_cluster:
  name: "{{ inventory_hostname }}"
  hosts: "{{ url_hosts }}"
  client_port: "{{ etcd_client_port }}"
  peer_url: "https://{{ url_hosts[inventory_hostname] }}:{{ etcd_peer_port }}"
  data_dir: "{{ etcd_data_dir }}"
  ca: /etc/etcd/ssl/ca.pem
  certificate: "/etc/etcd/ssl/etcd{{ nodeindex }}.pem"
  key: "/etc/etcd/ssl/etcd{{ nodeindex }}-key.pem"
  snapshot_dir: "{{ etcd_snapshot_dir }}"
  snapshots_kept: "{{ etcd_snapshots_kept }}"

etcd_founding_pod:
  name: etcd
  files: [/etc/etcd/ssl/ca.pem, "/etc/etcd/ssl/etcd{{ nodeindex }}.pem"]
  health: "http://127.0.0.1:{{ etcd_metrics_port }}/health"
# A member that has data ignores these flags, and one that has lost it exits at them. With the
# founding flags, members that all lose their data would start an empty cluster, and the kubelets would end every pod.
etcd_lasting_flags:
  --initial-cluster: "{{ inventory_hostname }}={{ etcd_cluster.peer_url }}"
  --initial-cluster-state: existing
etcd_pod: "{{ etcd_founding_pod | combine({'flags': etcd_lasting_flags}) }}"
etcd_proxy_pod:
  name: etcd-proxy
  files: [/etc/etcd/ssl/ca.pem, "/etc/etcd/ssl/etcd{{ nodeindex }}.pem", "/etc/etcd/ssl/etcd-proxy{{ nodeindex }}.pem"]
etcd_pods: "{{ [etcd_pod, etcd_proxy_pod] if etcd_mode == 'proxy' else [etcd_pod] }}"
