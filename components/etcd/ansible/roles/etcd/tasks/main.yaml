# This changes every member at once. site.yaml changes a running cluster member by member.
- ansible.builtin.import_tasks: stage.yaml

- name: Hand the static pods to the kubelet
  caas_static_pod:
    pods: "{{ etcd_pods }}"

- ansible.builtin.import_tasks: retire_proxy.yaml
