package store

import "slices"

// KeyOfList makes a key of a long list. Unlike KeyOf, it never has the JSON of all of it in memory.
func KeyOfList[T any](list []T) Key {
	var keys []Key
	for chunk := range slices.Chunk(list, 256) {
		keys = append(keys, KeyOf("chunk", chunk))
	}
	return KeyOf("list", keys)
}
