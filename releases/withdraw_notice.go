package releases

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/caasrel/caasrel/images"
	"github.com/caasrel/caasrel/internal/problem"
	"github.com/caasrel/caasrel/internal/progress"
	"github.com/caasrel/caasrel/internal/store"
)

// maxReason is in bytes.
const maxReason = 2000

// notice is one key's statement that a release must not be used. It is about what a name stands
// for, and not about one record: a later build may write another record of the same release.
type notice struct {
	// Name is empty for a release that has none.
	Name string `json:"name"`
	// Artifacts is the release's ArtifactsDigest.
	Artifacts string `json:"artifacts"`
	Reason    string `json:"reason"`
	Key       string `json:"key"`
	Signature string `json:"signature"`
}

// text is what the key signs. It can pass neither for a record nor for an approval.
func (n notice) text() []byte {
	return fmt.Appendf(nil, "caasrel withdrawal v1 %s %s\n%s", n.Artifacts, n.Name, n.Reason)
}

func (n notice) by(key *images.PublicKey) bool { return key.Signed(n.text(), n.Signature) }

func (n notice) encode() []byte {
	data, _ := json.MarshalIndent(n, "", "  ") // Strings cannot fail.
	return append(data, '\n')
}

// decodeNotice does not check the signature.
func decodeNotice(data []byte) (n notice, err error) {
	if json.Unmarshal(data, &n) != nil || !digestForm.MatchString(n.Artifacts) || n.Name != "" && !IsName(n.Name) {
		return n, errors.New("it is no notice of withdrawal")
	}
	return n, nil
}

func checkReason(reason string) error {
	switch {
	case strings.TrimSpace(reason) == "":
		return problem.Usage("the reason is empty").Hint("say with -m what is wrong with the release")
	case len(reason) > maxReason:
		return problem.Usage("the reason has %d bytes, and the limit is %d", len(reason), maxReason).Hint("shorten it, and link to the details")
	case !utf8.ValidString(reason):
		return problem.Usage("the reason is not UTF-8").Hint("convert it, as with iconv")
	}
	return nil
}

// keptNotice is a notice with the place where it was found.
type keptNotice struct {
	notice
	// where is its file or its tag.
	where string
}

// notices are those of one name, the latest last. Anyone who can write to their place may have left them.
type notices []keptNotice

// against returns the notices that withdraw the release, which are those of the keys. It warns of other keys' notices.
func (all notices) against(ctx context.Context, r *Record, keys []*images.PublicKey) (valid notices) {
	for _, n := range all {
		if n.Name != r.Name || n.Artifacts != r.ArtifactsDigest() {
			continue
		}
		if !slices.ContainsFunc(keys, n.by) {
			progress.Notef(ctx, "warning: the notice %s does not withdraw %s, since no trusted key has signed it", n.where, r.title())
			continue
		}
		valid = append(valid, n)
	}
	return valid
}

// title is what a message calls the release.
func (r *Record) title() string {
	if r.Name == "" {
		return "the release"
	}
	return "release " + r.Name
}

// Withdrawal says why a release was withdrawn.
type Withdrawal struct {
	Reason string `json:"reason"`
	// Key is the digest of the public key that withdrew it.
	Key string `json:"key"`
}

func (n notice) withdrawal() *Withdrawal {
	return &Withdrawal{Reason: n.Reason, Key: store.Digest([]byte(n.Key))}
}

// String returns the reason as one line, with nothing that a terminal would act on.
func (w *Withdrawal) String() string {
	if strings.ContainsFunc(w.Reason, func(r rune) bool { return !strconv.IsGraphic(r) }) {
		return strconv.QuoteToGraphic(w.Reason)
	}
	return w.Reason
}

// latest returns nil if there is no notice.
func (all notices) latest() *Withdrawal {
	if len(all) == 0 {
		return nil
	}
	return all[len(all)-1].withdrawal()
}

// ErrWithdrawn is in the chain of the refusal of a withdrawn release.
var ErrWithdrawn = errors.New("is withdrawn")

func (w *Withdrawal) refusal(r *Record) *problem.Error {
	return problem.New("%s %w: %s", r.title(), ErrWithdrawn, w).Hint("use another release, or release a fix under a new name")
}
