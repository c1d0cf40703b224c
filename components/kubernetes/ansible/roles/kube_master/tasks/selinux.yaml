- name: Let HAProxy reach the API servers under SELinux
  ansible.builtin.shell: |
    if selinuxenabled 2>/dev/null && getsebool haproxy_connect_any | grep -q 'off$'; then
      setsebool -P haproxy_connect_any on && echo changed
    fi
  register: kube_master_selinux
  changed_when: kube_master_selinux.stdout == 'changed'
