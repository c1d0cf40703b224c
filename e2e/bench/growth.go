package main

import (
	"fmt"
	"strings"
)

// growing are commands whose CPU time should be in proportion to what they are given.
var growing = []struct {
	command, given string
	size           int
	// prepare fills a workspace with n of what is given, and returns the script to time.
	prepare func(s stage, dir string, n int) string
}{
	{"verify", "images", 30, func(s stage, dir string, n int) string {
		s.buildImages(dir, n)
		return "caasrel verify dist --key dist/cosign.pub"
	}},
	{"export", "images", 30, func(s stage, dir string, n int) string {
		s.buildImages(dir, n)
		return `caasrel export dist --key dist/cosign.pub -o "$OUT/export.tar"`
	}},
	{"pki", "hosts", 300, func(s stage, dir string, n int) string {
		write(dir+"/hosts.ini", fmt.Sprintf("[caas_master]\nm[1:3]\n[caas_worker]\nw[1:%d]\n", n-3))
		s.run(dir, "caasrel init")
		return "caasrel pki -i hosts.ini"
	}},
	{"bump", "components", 30, func(_ stage, dir string, n int) string {
		var names []string
		for i := range n {
			names = append(names, fmt.Sprint("part", i))
			component(dir, names[i], "data")
		}
		write(dir+"/caasrel.yaml", "version: 1\n")
		return "CAASREL_REGISTRY= caasrel bump " + strings.Join(names, " ")
	}},
}

func (s stage) buildImages(dir string, n int) {
	component(dir, "many", "data")
	manifest := "images:\n"
	for i := range n {
		manifest += fmt.Sprintf("  - {name: image%d, labels: {number: '%[1]d'}}\n", i)
	}
	write(dir+"/components/many/component.yaml", manifest)
	s.run(dir, "CAASREL_REGISTRY= caasrel build")
}

func grown(command, given string, n int) string {
	return fmt.Sprintf("caasrel %s, %d %s", command, n, given)
}

func (b *bench) growth() {
	for _, g := range growing {
		for _, n := range []int{g.size, 10 * g.size} {
			b.onStage(func(s stage) {
				dir := s.dir + "/workspace"
				s.script(grown(g.command, g.given, n), dir, g.prepare(s, dir, n))
			})
		}
	}
}
