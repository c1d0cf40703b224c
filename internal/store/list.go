package store

import "slices"

// KeyOfList stands for a list in a key. Unlike KeyOf, it never holds the JSON of all of it.
func KeyOfList[T any](list []T) Key {
	var keys []Key
	for chunk := range slices.Chunk(list, 256) {
		keys = append(keys, KeyOf("chunk", chunk))
	}
	return KeyOf("list", keys)
}
