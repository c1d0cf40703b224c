# Restores etcd from a snapshot that lies where Ansible runs. Give it the variables of site.yaml too:
#
#   ansible-playbook -i INVENTORY restore.yaml -e caas_snapshot=$PWD/etcd.db
#
# Leave out the masters that are gone with --limit. site.yaml lets them join later.
- name: Restore etcd on the masters
  hosts: caas_master
  become: true
  any_errors_fatal: true
  tasks:
    - name: Ask for the snapshot
      ansible.builtin.fail: {msg: "Name the snapshot: -e caas_snapshot=$PWD/FILE"}
      when: caas_snapshot is not defined

    - ansible.builtin.import_role: {name: kube_common, tasks_from: check}
    - ansible.builtin.import_role: {name: kube_master, tasks_from: own_balancer}
    - ansible.builtin.import_role: {name: kube_node, tasks_from: runtime}
    - ansible.builtin.import_role: {name: etcd, tasks_from: stage}
    - ansible.builtin.import_role: {name: etcd, tasks_from: unpack}
    - ansible.builtin.import_role: {name: kube_master, tasks_from: stage}
    - ansible.builtin.import_role: {name: kube_node, tasks_from: kubelet}
      when: not caas_host.has_kubelet
    - ansible.builtin.import_role: {name: kube_master, tasks_from: stop}
    - ansible.builtin.import_role: {name: etcd, tasks_from: restore}
    - ansible.builtin.import_role: {name: kube_master, tasks_from: start}

- name: Have the workers forget what came after the snapshot
  hosts: caas_worker:!caas_master
  become: true
  gather_facts: false
  tasks:
    - name: Restart the kubelet
      ansible.builtin.command: systemctl try-restart kubelet
      changed_when: true
