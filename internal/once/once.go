// Package once computes a value for each key at most once.
package once

import "sync"

// Map is safe for concurrent use. The zero value is empty.
type Map[K comparable, V any] struct{ results sync.Map }

// Get returns what compute gave for key, error and all. Callers that come while
// it runs wait for it.
func (m *Map[K, V]) Get(key K, compute func() (V, error)) (V, error) {
	result, _ := m.results.LoadOrStore(key, sync.OnceValues(compute))
	return result.(func() (V, error))()
}

// Forget has the next Get compute the key's value again.
func (m *Map[K, V]) Forget(key K) { m.results.Delete(key) }
