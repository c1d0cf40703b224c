# No master is healthy until most are started, so none is waited for before all have their pods.
- name: Hand etcd and the control plane to the stopped kubelet
  caas_static_pod: {pods: "{{ etcd_pods + kube_master_pods }}"}

- name: Start the kubelet
  ansible.builtin.command: systemctl start kubelet
  changed_when: true

- name: Wait for etcd and the control plane
  caas_static_pod: {pods: "{{ etcd_pods + kube_master_pods }}", wait: "{{ caas_wait_seconds }}"}
