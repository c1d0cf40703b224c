# What the tasks pass to their modules.
etcd_cluster:
  name: "{{ inventory_hostname }}"
  client_urls: >-
    { {%- for host in groups['caas_master'] -%}
    '{{ host }}': 'https://{{ url_hosts[host] }}:{{ etcd_client_port }}',
    {%- endfor -%} }
  peer_url: "https://{{ url_hosts[inventory_hostname] }}:{{ etcd_peer_port }}"
  data_dir: "{{ etcd_data_dir }}"
  ca: /etc/etcd/ssl/ca.pem
  certificate: "/etc/etcd/ssl/etcd{{ nodeindex }}.pem"
  key: "/etc/etcd/ssl/etcd{{ nodeindex }}-key.pem"
  snapshot_dir: "{{ etcd_snapshot_dir }}"
  snapshots_kept: "{{ etcd_snapshots_kept }}"

etcd_pod:
  name: etcd
  files: [/etc/etcd/ssl/ca.pem, "/etc/etcd/ssl/etcd{{ nodeindex }}.pem"]
  health: "http://127.0.0.1:{{ etcd_metrics_port }}/health"
etcd_proxy_pod:
  name: etcd-proxy
  files: [/etc/etcd/ssl/ca.pem, "/etc/etcd/ssl/etcd-proxy{{ nodeindex }}.pem"]
etcd_pods: "{{ [etcd_pod, etcd_proxy_pod] if etcd_mode == 'proxy' else [etcd_pod] }}"
