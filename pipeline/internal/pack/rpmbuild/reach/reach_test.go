package reach

import (
	"strings"
	"testing"

	"github.com/caasrel/caasrel/spec/rpm/rpmscript"
)

func follow(script string) Reach {
	return Of([]string{script}, []string{"R=" + rpmscript.BuildRoot, "OUT=/srv/out", "FLAVOUR=mild"}, rpmscript.BuildRoot)
}

func TestOrdinaryScriptsAreKnown(t *testing.T) {
	for script := range strings.Lines(`install -D -m 0755 tool $R/usr/bin/tool # not curl /srv/x
D=$R/opt/a; mkdir -p $D/{bin,etc}; cp -a . "$D/"
for f in *.conf; do install -m644 "$f" $R/etc/$(basename $f); done
for f in a.in b.in; do sed -e 's|@BIN@|/usr/bin|g' -e '/^#/d' $f >$R/${f%.in}; done
ln -s /usr/lib/app/run $R/usr/bin/app; install -m644 f $R/f
ln -sf ../lib/app $R/usr/bin/app
echo "/var/lib/$FLAVOUR" >$R/f; echo ran >>$OUT
if [ "$FLAVOUR" = /hot ]; then rm -f x; else touch x; fi
find $R -name '*.la' -exec rm -f {} \;
set -euo pipefail; export A=b; tar -xzf x.tgz -C $R 2>/dev/null
echo "$(cat VERSION)" >$R/version`) {
		if doubt := follow(script).Doubt; doubt != "" {
			t.Errorf("%s: %s", script, doubt)
		}
	}
}

func TestAllElseIsADoubt(t *testing.T) {
	for script := range strings.Lines(`cp /etc/hostname $R
cp "/srv/my data/"* $R
cp \/srv/f $R
cp {a,/srv/f} $R
cp ../../../f $R
cp .*/.*/f $R
cp $R/../../f $R
cp ~/f $R
cp $OUT/f $R
cp $UNSET/srv/f $R
cp ${UNSET:-/srv}/f $R
L="a /srv/f"; cp $L $R
P=a; if true; then P=/srv; fi; cp $P/f $R
if false; then P=a; fi; cp $P/srv/f $R
P=a; for i in 1 2; do cp $P $R; P=/srv/f; done
cp $(cat list) $R
cp "$(cat list)" $R
cp $'\x2fsrv' $R
cp -t/srv f
cat </srv/f
chmod --reference=/srv/f f
echo /srv/*
echo $(date)
echo $RANDOM
echo ${!NAME}
cd; cp f $R
ln -s /srv/f f; cp f $R
ln -s /srv/f $R/f; cp $R/f $R/g
sed 'r /srv/f' f
sed 's/a/date/e' f
sed -f script f
find . -exec sh {} \;
find . -mtime -1
tar cfT x.tar list
sha256sum -c sums
[ -e /srv/f ]
set >$R/env
export >$R/env
PATH=. cp a b
cp() { :; }
. ./helper.sh
./helper.sh
make install
echo "unclosed`) {
		if follow(script).Doubt == "" {
			t.Errorf("no doubt about %s", script)
		}
	}
}

func TestVariablesAreNotedWhereverTheyAreRead(t *testing.T) {
	got := follow("cat <<E\n${FLAVOUR}\nE\ncase $A in $B) ;; esac; echo \"${#C}\" >$D").Variables
	for _, want := range []string{"FLAVOUR=mild", "A", "B", "C", "D"} {
		if !got[want] {
			t.Errorf("%v lacks %s", got, want)
		}
	}
}
