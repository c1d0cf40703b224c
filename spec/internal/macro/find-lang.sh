# The program behind %find_lang: ROOT NAME [NAME... LIST] [OPTION...]
# Its lines are joined into one, so each command ends in a semicolon.
root=$1; shift;
mo=1; all=; with=; names=; last=;
for word do
    case $word in
    --all-name) all=1;;
    --without-mo) mo=;;
    --with-man|--with-qt|--with-gnome|--with-mate|--with-kde|--with-html) with="$with ${word#--with-} ";;
    -*) echo "find_lang: unknown option $word" >&2; exit 1;;
    *) names="$names $last"; last=$word;;
    esac;
done;
if [ "$names" = " " ]; then names=$last; list=$last.lang; else list=$last; fi;
if [ -z "$list" ]; then echo "find_lang: a name is missing" >&2; exit 1; fi;
wants() { case $with in *" $1 "*) return 0;; esac; return 1; };
named() { for name in $names; do [ -z "$all" ] && [ "$name" != "$1" ] || return 0; done; return 1; };
emit() { if [ "$1" = C ]; then printf "%s\n" "$2"; else printf "%%lang(%s) %s\n" "$1" "$2"; fi; };
under() { rest=${path##*/"$1"/}; code=${rest%%/*}; code=${code%%_*}; };
(cd "$root" && find . -path "*/locale/*.mo" -o -name "*.qm" -o -path "*/man/*" -o -path "*/help/*" -o -path "*/HTML/*") |
sort | while IFS= read -r path; do
    path=${path#.}; file=${path##*/};
    case $path in
    */locale/*/*.mo) under locale; [ -n "$mo" ] && named "${file%.mo}" && emit "$code" "$path";;
    *_*.qm)
        stem=${file%.qm}; code=${stem##*_};
        case $stem in *_[a-z][a-z]_[A-Z][A-Z]) code=${stem#"${stem%?????}"};; esac;
        wants qt && named "${stem%_"$code"}" && emit "$code" "$path";;
    */man/*/man*/*) under man; wants man && named "${file%.[0-9n]*}" && emit "$code" "$path*";;
    */share/help/*/*/*|*/HTML/*/*/*|*/gnome/help/*/*/*|*/mate/help/*/*/*) ;;
    */share/help/*/*) under help; wants gnome && named "$file" && emit "$code" "%doc $path";;
    */HTML/*/*) under HTML; { wants kde || wants html; } && named "$file" && emit "$code" "$path";;
    */gnome/help/*|*/mate/help/*)
        under help; desktop=${path%/help/*};
        wants "${desktop##*/}" && named "${rest%%/*}" &&
        if [ "$rest" = "$file" ]; then emit C "%dir $path"; else emit "${file%%_*}" "$path"; fi;;
    esac;
done > "$list";
if [ ! -s "$list" ]; then echo "find_lang: no translations of $names are installed" >&2; exit 1; fi
