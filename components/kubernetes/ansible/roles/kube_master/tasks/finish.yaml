# By now no API server uses a proxy.
- ansible.builtin.import_role: {name: etcd, tasks_from: retire_proxy}

- name: Run the controller manager and the scheduler
  caas_static_pod: {pods: "{{ kube_master_pods[1:] }}", wait: "{{ caas_wait_seconds }}"}
