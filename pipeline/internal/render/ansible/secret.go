package ansible

import (
	"cmp"
	"slices"

	"github.com/caasrel/caasrel/internal/jinja"
	"github.com/caasrel/caasrel/internal/problem"
)

// secret is a value with the tag !vault.
type secret struct {
	text string
	pos  problem.Pos
	// decrypt is nil for a role's own value, since a release must not need a site's password.
	decrypt func() (string, error)
}

// locked stands in a variable for a secret that could not be decrypted, until a template reads it.
type locked struct {
	name   string
	err    error
	ofRole bool
}

// open returns the secret's text, or else a locked.
func (c secret) open(name string) any {
	if c.decrypt == nil {
		return locked{name, c.pos.Errorf("%s is encrypted with Ansible Vault", name).Hint("give it a value with -e"), true}
	}
	text, err := c.decrypt()
	if err != nil {
		return locked{name, c.pos.Errorf("%s %w", name, err), false}
	}
	return text
}

// TakeLocked returns, and forgets, the error of the first secret that was needed and could not be
// decrypted. It is for callers that go on past errors. A lenient play goes without a role's own secrets.
func (s *Scope) TakeLocked() error {
	err := s.run.locked
	s.run.locked = nil
	return err
}

// forTemplate returns a value in which nothing locked shows. A mapping fails only where such a key is read.
func (s *Scope) forTemplate(value any) (any, error) {
	if !holdsLocked(value) {
		return value, nil
	}
	isNoText := func(key any) bool { _, ok := key.(string); return !ok }
	if dict, ok := value.(*jinja.Dict); ok && !slices.ContainsFunc(dict.Keys(), isNoText) {
		return partlyLocked{s, dict}, nil
	}
	return s.needWhole(value)
}

// needWhole fails at the first locked leaf. A lenient play takes it as unknown.
func (s *Scope) needWhole(value any) (any, error) {
	return mapLeaves(value, func(leaf any) (any, error) {
		switch leaf := leaf.(type) {
		case partlyLocked:
			return s.needWhole(leaf.dict)
		case locked:
			r := s.run
			if !r.Lenient || !leaf.ofRole {
				r.locked = cmp.Or(r.locked, leaf.err)
			}
			if !r.Lenient {
				return nil, leaf.err
			}
			r.markUnsure(leaf.name)
			return jinja.Unknown, nil
		}
		return leaf, nil
	})
}

func holdsLocked(value any) bool {
	switch v := value.(type) {
	case *jinja.List:
		return slices.ContainsFunc(v.Items, holdsLocked)
	case *jinja.Dict:
		return slices.ContainsFunc(v.Keys(), func(key any) bool {
			item, _ := v.Get(key)
			return holdsLocked(item)
		})
	}
	_, ok := value.(locked)
	return ok
}

// partlyLocked is a mapping that holds a locked value, at any depth.
type partlyLocked struct {
	scope *Scope
	dict  *jinja.Dict
}

func (p partlyLocked) Get(key string) (any, bool, error) {
	item, found := p.dict.Get(key)
	value, err := p.scope.forTemplate(item)
	return value, found && err == nil, err
}

func (p partlyLocked) Keys() (keys []string) {
	for _, key := range p.dict.Keys() {
		keys = append(keys, jinja.Str(key))
	}
	return keys
}

// refuseVaults is for a role's files, which cannot be left out.
func refuseVaults(files []*Vars) error {
	for _, vars := range files {
		if vars != nil && len(vars.encrypted) > 0 {
			return problem.In(vars.encrypted[0], "the file is encrypted with Ansible Vault").Hint("use a copy in which it is decrypted")
		}
	}
	return nil
}
