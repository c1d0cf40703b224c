# This changes every member at once. site.yaml changes a running cluster member by member.
- name: Check the pki folder
  ansible.builtin.import_role: {name: kube_common, tasks_from: check_pki}
- ansible.builtin.import_tasks: stage.yaml

- name: Hand the static pods to the kubelet
  caas_static_pod:
    pods: "{{ [etcd_founding_pod] + etcd_pods[1:] }}"

- ansible.builtin.import_tasks: retire_proxy.yaml
