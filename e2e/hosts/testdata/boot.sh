#!/bin/sh
# The first process of a host. Of the kernel's settings it leaves only those of
# the host's own network writable, and gives the kubelet copies of what it would set.
set -eu
mkdir /run/kernel
cover() {
    copy=/run/kernel/$(basename "$1")
    echo "$2" >"$copy"
    [ ! -e "$1" ] || mount --bind "$copy" "$1"
}
for tree in /proc/sys /proc/sys/net; do
    mount --bind "$tree" "$tree"
done
mount -o remount,bind,ro /proc/sys
cover /proc/sys/kernel/keys/root_maxbytes 25000000
cover /proc/sys/kernel/keys/root_maxkeys 1000000
cover /proc/sys/kernel/panic 10
cover /proc/sys/kernel/panic_on_oops 1
cover /proc/sys/vm/overcommit_memory 1
cover /proc/sys/vm/panic_on_oom 0
cover /proc/swaps "Filename Type Size Used Priority"

# These would touch the machine, or only cost time.
for unit in systemd-binfmt.service systemd-modules-load.service systemd-pstore.service systemd-udevd.service \
    proc-sys-fs-binfmt_misc.automount proc-sys-fs-binfmt_misc.mount sys-kernel-debug.mount sys-kernel-tracing.mount \
    e2scrub_reap.service console-getty.service getty.target timers.target; do
    ln -sf /dev/null "/etc/systemd/system/$unit"
done
rm -f /etc/sysctl.d/* /usr/lib/sysctl.d/*

mkdir -p /etc/sysconfig /etc/yum.repos.d /lib/modules /opt/cni/bin
cp /usr/lib/cni/* /opt/cni/bin/
mount --make-rshared /
exec /sbin/init
