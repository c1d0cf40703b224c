// Package filecaps turns setcap's text into the attribute that the kernel reads.
// libcap's own parser asks the running kernel, so its result depends on the machine.
package filecaps

import (
	"encoding/binary"
	"regexp"
	"slices"
	"strings"

	"github.com/caasrel/caasrel/internal/problem"
)

// names has each capability at its number.
var names = strings.Fields(`cap_chown cap_dac_override cap_dac_read_search cap_fowner cap_fsetid cap_kill cap_setgid
	cap_setuid cap_setpcap cap_linux_immutable cap_net_bind_service cap_net_broadcast cap_net_admin cap_net_raw
	cap_ipc_lock cap_ipc_owner cap_sys_module cap_sys_rawio cap_sys_chroot cap_sys_ptrace cap_sys_pacct cap_sys_admin
	cap_sys_boot cap_sys_nice cap_sys_resource cap_sys_time cap_sys_tty_config cap_mknod cap_lease cap_audit_write
	cap_audit_control cap_setfcap cap_mac_override cap_mac_admin cap_syslog cap_wake_alarm cap_block_suspend
	cap_audit_read cap_perfmon cap_bpf cap_checkpoint_restore`)

// Number returns the kernel's number for a capability, named as in cap_net_raw.
func Number(name string) (int, error) {
	number := slices.Index(names, name)
	if number < 0 {
		return 0, problem.New("Linux has no capability %s", name).Hint("%s", problem.Suggest("cap_"+strings.TrimPrefix(name, "cap_"), names))
	}
	return number, nil
}

const (
	revision2     = 0x02000000
	flagEffective = 1
	example       = "write it as setcap takes it, such as cap_net_admin,cap_net_raw=ep"
)

// Parse returns the value of security.capability, or nil if the text grants nothing.
func Parse(text string) ([]byte, error) {
	sets := map[rune]uint64{}
	for clause := range strings.FieldsSeq(strings.ToLower(text)) {
		if err := apply(sets, clause); err != nil {
			return nil, err
		}
	}
	granted := sets['p'] | sets['i']
	if granted == 0 {
		return nil, nil
	}
	magic := uint32(revision2)
	if sets['e'] != 0 {
		if granted&^sets['e'] != 0 {
			return nil, problem.New("%q makes only some of its capabilities effective", text).Hint("a file has one flag for that: give e to all of them, or to none")
		}
		magic |= flagEffective
	}
	words := []uint32{magic, uint32(sets['p']), uint32(sets['i']), uint32(sets['p'] >> 32), uint32(sets['i'] >> 32)}
	return binary.Append(nil, binary.LittleEndian, words)
}

// apply changes the sets e, i and p by one clause.
func apply(sets map[rune]uint64, clause string) error {
	m := regexp.MustCompile(`^(\w+(?:,\w+)*)?((?:=[eip]*|[+-][eip]+)(?:[+-][eip]+)*)$`).FindStringSubmatch(clause)
	if m == nil || m[1] == "" && clause[0] != '=' {
		return problem.New("%q is no list of capabilities with flags", clause).Hint(example)
	}
	mask, err := maskOf(m[1])
	if err != nil {
		return err
	}
	raise := true
	for _, c := range m[2] {
		switch {
		case c == '=':
			for flag := range sets {
				sets[flag] &^= mask
			}
		case c == '+' || c == '-':
			raise = c == '+'
		case raise:
			sets[c] |= mask
		default:
			sets[c] &^= mask
		}
	}
	return nil
}

func maskOf(list string) (mask uint64, err error) {
	for name := range strings.SplitSeq(list, ",") {
		if name == "" || name == "all" {
			mask = 1<<len(names) - 1
			continue
		}
		number, err := Number(name)
		if err != nil {
			return 0, err
		}
		mask |= 1 << number
	}
	return mask, nil
}
