# Removes hosts from Kubernetes and etcd. Take them out of the inventory, and run `caasrel pki` first:
#
#   ansible-playbook -i INVENTORY remove.yaml -e caas_pki_dir=$PWD/pki -e caas_remove=HOST,HOST
#
# After a master, run site.yaml, so that no host looks for it any longer.
- name: Remove the hosts that have left
  hosts: caas_master[0]
  become: true
  vars:
    caas_leaving: "{{ (caas_remove.split(',') if caas_remove is string else caas_remove) | map('trim') | map('lower') | list }}"
    caas_staying: "{{ (groups['caas_master'] + groups.caas_worker | default([])) | map('lower') | list }}"
  tasks:
    - name: Ask for their names
      ansible.builtin.fail: {msg: "Name the hosts: -e caas_remove=HOST,HOST"}
      when: caas_remove is not defined

    - name: Refuse a host that the inventory still has
      ansible.builtin.fail:
        msg: Take {{ caas_leaving | intersect(caas_staying) | join(', ') }} out of the inventory first, or site.yaml would add it again.
      when: caas_leaving | intersect(caas_staying) | length > 0

    - ansible.builtin.import_role: {name: kube_common, tasks_from: check_pki}
    - ansible.builtin.import_role: {name: etcd, tasks_from: certificates}

    - name: Drain and delete their Nodes
      caas_node:
        action: remove
        names: "{{ caas_leaving }}"
        drain_params: "{{ kube_drain_params }}"
        wait: "{{ caas_wait_seconds }}"
      register: caas_nodes

    - name: Remove their members of etcd
      caas_etcd: {action: remove, cluster: "{{ etcd_cluster }}", members: "{{ caas_leaving }}", wait: "{{ caas_wait_seconds }}"}
      register: caas_members

    - name: Report a name that is nobody's
      ansible.builtin.fail:
        msg: Neither Kubernetes nor etcd has {{ unknown | join(', ') }}. Check the name with `kubectl get nodes`.
      when: unknown | length > 0
      vars:
        unknown: "{{ caas_leaving | difference(caas_nodes.removed + caas_members.removed) }}"
