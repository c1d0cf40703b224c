- name: See that the pki folder is this cluster's
  caas_authorities:
    wanted: >-
      {%- set texts = {} -%}
      {%- for path in paths -%}
      {%- set _ = texts.update({path: lookup('file', caas_pki_dir ~ '/hosts/' ~ inventory_hostname ~ path)}) -%}
      {%- endfor -%}
      {{ texts }}
  vars:
    on_masters: [/etc/etcd/ssl/ca.pem, /etc/kubernetes/ssl/aggregation-ca.pem, /etc/kubernetes/ssl/service-account.pem]
    paths: "{{ ['/etc/kubernetes/ssl/ca.pem'] + (on_masters if inventory_hostname in groups['caas_master'] else []) }}"
