# This changes every master at once. site.yaml changes a running cluster master by master.
- name: Check the pki folder
  ansible.builtin.import_role: {name: kube_common, tasks_from: check_pki}
- ansible.builtin.import_tasks: own_balancer.yaml
- ansible.builtin.import_tasks: stage.yaml

- name: Hand the static pods to the kubelet
  caas_static_pod:
    pods: "{{ kube_master_pods }}"
