package rules

func forgottenBumps(p *pass) {
	p.addErrors(p.Forgotten, "hosts that have this version would never get the change")
}
