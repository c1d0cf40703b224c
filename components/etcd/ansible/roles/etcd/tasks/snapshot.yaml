- name: Take a snapshot of etcd
  caas_etcd: {action: snapshot, cluster: "{{ etcd_cluster }}"}
  register: etcd_snapshot
