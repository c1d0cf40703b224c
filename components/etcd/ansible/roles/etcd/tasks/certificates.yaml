# The API server, which does not run as root, reads them too.
- name: Make etcd's folders, and copy its certificates
  caas_files:
    folders: "{{ {'/etc/etcd/ssl': '0755', '/etc/kubernetes/staged': '0755', etcd_data_dir: '0700'} }}"
    copies:
      - {src: "{{ caas_pki_dir }}/hosts/{{ inventory_hostname }}/etc/etcd/ssl", dest: /etc/etcd/ssl, owner: "{{ kube_uid }}", mode: "0600"}
