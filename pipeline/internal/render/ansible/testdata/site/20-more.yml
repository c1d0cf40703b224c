all:
  vars: {depth: all, own: all, who: "{{ inventory_hostname_short }}"}
prod:
  children:
    aa: {hosts: db-b, vars: {tie: aa, ansible_group_priority: 5}}
    zz: {hosts: {db-a: , db-b: }, vars: {tie: zz}}
