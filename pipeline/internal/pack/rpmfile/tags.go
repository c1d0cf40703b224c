package rpmfile

import "github.com/caasrel/caasrel/spec"

// Tags of the signature header. rpmutils numbers some of these differently from the file.
const (
	sigDSA         = 267
	sigRSA         = 268
	sigSHA1        = 269
	sigSHA256      = 273
	sigSize        = 1000
	sigPGP         = 1002
	sigGPG         = 1005
	sigPayloadSize = 1007
)

// Tags of the main header that rpmutils has no name for.
const (
	tagI18NTable     = 100
	tagNoSource      = 1051
	tagNoPatch       = 1052
	tagFileLangs     = 1097
	tagSourcePackage = 1106
	tagPayloadFlags  = 1126
)

// textTags are the spec's tags that rpmpack has no field for.
var textTags = map[string]int{
	"distribution": 1010, "disturl": 1123, "disttag": 1155, "bugurl": 5012, "vcs": 5034, "modularitylabel": 5096,
	"translationurl": 5100, "upstreamreleases": 5101,
}

type relationTags struct{ name, flags, version int }

var relations = map[spec.Relation]relationTags{
	spec.Requires:    {1049, 1048, 1050},
	spec.Provides:    {1047, 1112, 1113},
	spec.Conflicts:   {1054, 1053, 1055},
	spec.Obsoletes:   {1090, 1114, 1115},
	spec.Recommends:  {5046, 5048, 5047},
	spec.Suggests:    {5049, 5051, 5050},
	spec.Supplements: {5052, 5054, 5053},
	spec.Enhances:    {5055, 5057, 5056},

	spec.OrderWithRequires: {5035, 5037, 5036},
}

type scriptTags struct{ body, program, flags int }

var scriptlets = map[string]scriptTags{
	"pre":          {1023, 1085, 5020},
	"post":         {1024, 1086, 5021},
	"preun":        {1025, 1087, 5022},
	"postun":       {1026, 1088, 5023},
	"pretrans":     {1151, 1153, 5024},
	"posttrans":    {1152, 1154, 5025},
	"verifyscript": {1079, 1091, 5026},
}

type triggerTags struct {
	scriptTags
	condition       relationTags
	index, priority int
}

// triggers are keyed by what precedes "trigger" in the section's name.
var triggers = map[string]triggerTags{
	"":          {scriptTags{1065, 1092, 5027}, relationTags{1066, 1068, 1067}, 1069, 0},
	"file":      {scriptTags{5066, 5067, 5068}, relationTags{5069, 5072, 5071}, 5070, 5084},
	"transfile": {scriptTags{5076, 5077, 5078}, relationTags{5079, 5082, 5081}, 5080, 5085},
}

// triggerEvents are keyed by what follows it.
var triggerEvents = map[string]uint32{"in": 1 << 16, "un": 1 << 17, "postun": 1 << 18, "prein": 1 << 25}
