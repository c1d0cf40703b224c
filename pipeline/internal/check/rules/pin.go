package rules

func pins(p *pass) {
	p.addErrors(p.Pins, "a bump would leave this place at another version")
}
