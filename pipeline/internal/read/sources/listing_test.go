package sources

import (
	"strings"
	"testing"
)

func TestListings(t *testing.T) {
	for text, want := range map[string]string{
		"v1.3.0": "1.3.0",
		"\ufeff1.3\r\nv1.4.0rc1, 1.4.0-beta.2 v1.5.0+k3s1\n":                                          "1.3 1.4.0-rc1 1.4.0-beta.2 1.5.0",
		"127.0.0.1\nneeds go 1.22.4\n1.5M\nversion: 1.3.0\n":                                          "1.3.0",
		"0a1b *app-1.3.0-linux-amd64.tar.gz\n2c3d  other-9.0.tar.gz":                                  "1.3.0",
		"0a1b\trefs/tags/v1.3.0\n2c3d\trefs/heads/9.0":                                                "1.3.0",
		"tool-1.2.3\ntool-1.3.0\nchart-9.0.0":                                                         "1.2.3 1.3.0",
		`{"tag_name": "v1.3.0", "name": "2.0", "body": "go 1.22.4", "assets": [{"name": "9.0.zip"}]}`: "1.3.0",
		`[{"tag_name": "v2.0.0", "prerelease": true}, {"tag_name": "v2.0.0-rc.1", "prerelease": true},
		  {"tag_name": "v3.0.0", "draft": true}, {"tag_name": "nightly", "name": "4.0"}, {"name": "app-1.3.0"}]`: "2.0.0-rc.1 1.3.0",
		`{"name": "app", "tags": ["latest", "1.3.0"]}`:       "1.3.0",
		`{"releases": {"1.3.0": [{"size": 9.5}]}}`:           "1.3.0",
		`{"message": "limit reached for 10.1.2.3, see 2.0"}`: "",
		`<!DOCTYPE HTML PUBLIC "-//W3C//DTD HTML 3.2 Final//EN"><a href="app-1.3.0.tar.gz">app-1.3..</a> 4.5M
		 <A HREF='/pub/v1.4.0/'>x</A> <a href=app-1.5.0rc1.tar.xz>x</a> <a href="app-9.0.tar.gz.asc">x</a> <a href="lib-8.0.zip">x</a>
		 <a href="https://docs.example/2.4/">manual</a> <address>Server/2.4.62 at 127.0.0.1</address>`: "1.3.0 1.4.0 1.5.0-rc1",
	} {
		var got []string
		for _, o := range offersOf(offersIn(text, "https://example.com/pub/"), []string{"app"}, "1.2.3") {
			if !o.withheld {
				got = append(got, o.version)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %s", text, got, want)
		}
	}
}
