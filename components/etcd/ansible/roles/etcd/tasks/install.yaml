# No member is healthy until most are started, so none is waited for before all have their pod.
- name: Start etcd
  caas_static_pod: {pods: "{{ etcd_pods }}"}

- name: Wait for etcd
  caas_static_pod: {pods: "{{ etcd_pods }}", wait: "{{ caas_wait_seconds }}"}
