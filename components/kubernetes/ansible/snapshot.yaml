# Takes a snapshot of etcd on the first master, or on the one that --limit names.
#
#   ansible-playbook -i INVENTORY snapshot.yaml
- name: Take a snapshot of etcd
  hosts: caas_master
  become: true
  run_once: true
  tasks:
    - ansible.builtin.import_role: {name: etcd, tasks_from: snapshot}

    - name: Say where it is
      ansible.builtin.debug:
        msg: "{{ inventory_hostname }}:{{ etcd_snapshot.path }}"
