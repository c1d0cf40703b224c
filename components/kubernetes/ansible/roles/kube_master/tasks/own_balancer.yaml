# Every host runs this, so that none depends on one master. Nothing uses the balancer until a kubeconfig names it.
- name: Give the host a balancer of its own
  when: caas_own_balancer | bool
  block:
    - name: Refuse kubeconfigs that do not name it
      ansible.builtin.fail:
        msg: The kubeconfigs in {{ caas_pki_dir }} do not name the host's own balancer. Run `caasrel pki` again.
      when: >-
        ('https://127.0.0.1:' ~ caas_balancer_port)
        not in lookup('file', caas_pki_dir ~ '/hosts/' ~ inventory_hostname ~ '/etc/kubernetes/kubeconfig/kubelet.kubeconfig')

    - name: Configure the host's balancer
      ansible.builtin.template:
        src: caas-balancer.cfg.j2
        dest: /etc/haproxy/caas-balancer.cfg
        mode: "0644"
        validate: haproxy -c -f %s

    - name: Write its unit
      caas_files:
        copies:
          - {src: "{{ role_path }}/files", dest: /etc/systemd/system, names: [caas-balancer.service], mode: "0644"}

    - ansible.builtin.import_tasks: selinux.yaml

    - name: Run the host's balancer
      caas_service:
        name: caas-balancer
        files: [/etc/haproxy/caas-balancer.cfg, /etc/systemd/system/caas-balancer.service]
        action: reload-or-restart
