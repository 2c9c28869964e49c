#!/bin/sh
# Make a virtual environment with a Python that the pinned requirements support, or say why not.
# Usage: make_venv.sh FOLDER [PYTHON]
set -eu
folder=$1
chosen=${2:-}

# The newest comes first. gensim has no wheel for Python 3.14, and does not compile there.
supported="3.13 3.12 3.11"
needed="longtail needs Python 3.11, 3.12 or 3.13"

version_of() {
    "$1" -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null
}

is_supported() {
    case " $supported " in *" $(version_of "$1") "*) return 0 ;; *) return 1 ;; esac
}

refuse() {
    if version=$(version_of "$1"); then found="is Python $version"; else found="does not run"; fi
    echo "error: $needed, but $1 $found; $2" >&2
    exit 1
}

if [ -n "$chosen" ] && ! is_supported "$chosen"; then
    refuse "$chosen" "name another, as in: make PYTHON=python3.13"
fi

if [ -e "$folder/pyvenv.cfg" ]; then
    is_supported "$folder/bin/python" || refuse "$folder/bin/python" "delete $folder and try again"
    exit 0
fi

if [ -z "$chosen" ]; then
    for suffix in 3 $supported; do
        if is_supported "python$suffix"; then
            chosen=python$suffix
            break
        fi
    done
fi
[ -n "$chosen" ] || refuse python3 "install one of those, or name it: make PYTHON=/path/to/python"

echo "Making $folder with $chosen, which is Python $(version_of "$chosen")."
"$chosen" -m venv "$folder"
