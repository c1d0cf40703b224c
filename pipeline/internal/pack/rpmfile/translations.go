package rpmfile

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/google/rpmpack"
	rpmutils "github.com/sassoftware/go-rpmutils"
)

// addTranslations turns each text that has translations into a list, in the order of the
// header's table of languages. It returns the tags of those texts.
func (tags entries) addTranslations(pkg Package, untranslated map[string]string) (translated []int) {
	var languages []string
	for _, texts := range pkg.Translations {
		languages = slices.AppendSeq(languages, maps.Keys(texts))
	}
	slices.Sort(languages)
	languages = slices.Compact(languages)
	tags[tagI18NTable] = rpmpack.EntryStringSlice(append([]string{"C"}, languages...))
	for name, tag := range map[string]int{"summary": rpmutils.SUMMARY, "description": rpmutils.DESCRIPTION, "group": rpmutils.GROUP} {
		if len(pkg.Translations[name]) == 0 {
			continue
		}
		texts := []string{untranslated[name]}
		for _, language := range languages {
			text, ok := pkg.Translations[name][language]
			if !ok {
				text = untranslated[name]
			}
			texts = append(texts, text)
		}
		tags[tag] = rpmpack.EntryStringSlice(texts)
		translated = append(translated, tag)
	}
	return translated
}

// markTranslated gives those lists their type, which rpmpack cannot write.
func markTranslated(header []byte, translated []int) {
	const entrySize, typeTranslated = 16, 9
	for i := range int(binary.BigEndian.Uint32(header[8:])) {
		entry := header[entrySize*(i+1):]
		if slices.Contains(translated, int(binary.BigEndian.Uint32(entry))) {
			binary.BigEndian.PutUint32(entry[4:], typeTranslated)
		}
	}
}
