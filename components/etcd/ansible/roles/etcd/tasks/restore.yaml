- name: Put the restored data in place
  caas_etcd_restore: {action: swap, data_dir: "{{ etcd_data_dir }}"}
