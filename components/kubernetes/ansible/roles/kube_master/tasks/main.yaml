# This changes every master at once. site.yaml changes a running cluster master by master.
- ansible.builtin.import_tasks: stage.yaml

- name: Hand the static pods to the kubelet
  caas_static_pod:
    pods: "{{ kube_master_pods }}"
