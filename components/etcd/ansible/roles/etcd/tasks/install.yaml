# No member is healthy until most are started, so none is waited for before all have their pod.
- name: Start the founding members
  caas_static_pod: {pods: ["{{ etcd_founding_pod }}"]}

- name: Wait for them
  caas_static_pod: {pods: ["{{ etcd_founding_pod }}"], wait: "{{ caas_wait_seconds }}"}
