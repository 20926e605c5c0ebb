#!/usr/bin/env bats

load helpers

make_here() { make -s -C "$ROOT" -o all BUILD="$BUILD" "$@"; }

@test "a staged install can be moved, and uninstall takes all but what the site changed" {
    stage=$BATS_TEST_TMPDIR/stage
    make_here install DESTDIR="$stage" PREFIX=/opt/mpidiag
    cp -a "$stage/opt/mpidiag" "$BATS_TEST_TMPDIR/moved"
    printf '[sweep]\nprobes = eager\n' >"$BATS_TEST_TMPDIR/moved/etc/mpidiag/mpidiag.conf"
    run -0 "$BATS_TEST_TMPDIR/moved/bin/mpidiag" run --out "$OUT"
    summary_has '[.steps[].probe] == ["eager"]'
    make_here uninstall DESTDIR="$stage" PREFIX=/opt/mpidiag
    [ -z "$(find "$stage" -type f)" ]
    make_here uninstall PREFIX="$BATS_TEST_TMPDIR/moved"
    [ "$(find "$BATS_TEST_TMPDIR/moved" -type f -printf %f)" = mpidiag.conf ]
}

@test "the command links no MPI, nor does the node probe, and the packages have its version" {
    run -1 sh -c "ldd '$BUILD/bin/mpidiag' '$BUILD/libexec/mpidiag/mpidiag-node' | grep libmpi"
    version=$(mpidiag --version | cut -d' ' -f2)
    grep -q "^Version: *$version$" "$ROOT/packaging/mpidiag.spec"
    grep -q "^mpidiag ($version)" "$ROOT/packaging/debian/changelog"
}

@test "the man page has every command and flag, and the manual every code" {
    page=$(sed 's/\\-/-/g' "$ROOT/docs/mpidiag.1")
    for command in $(mpidiag --help | awk '/^  [a-z]/ { print $1 }'); do
        for word in "mpidiag $command" $(mpidiag "$command" --help | grep -oP '^ +\K--[a-z-]+'); do
            [[ $page == *"$word"* ]] || { echo "$word" && false; }
        done
    done
    for code in $(mpidiag explain | cut -d' ' -f1); do grep -q "\`$code\`" "$ROOT/docs/findings.md"; done
}

@test "bash completes commands, flags, lists and codes" {
    # shellcheck source=packaging/completion.bash
    . "$ROOT/packaging/completion.bash"
    completed() {
        COMP_WORDS=(mpidiag "$@") COMP_CWORD=$#
        _mpidiag mpidiag
        echo "${COMPREPLY[*]}"
    }
    [ "$(completed ni)" = nightly ]
    [ "$(completed nightly --st)" = "--stall --state" ]
    [ "$(completed run --probes node,lin)" = node,links ]
    [ "$(completed explain dead)" = dead-link ]
}

@test "nothing is detected before deps has installed, and a build says what it lacks" {
    cd "$BATS_TEST_TMPDIR"
    mkdir fake
    printf '#!/bin/sh\nexit 1\n' >fake/dpkg-query
    printf '#!/bin/sh\nexec "$@"\n' >fake/sudo
    for tool in apt-get pkg-config; do
        printf '#!/bin/sh\necho %s >>%s/calls\n' $tool "$PWD" >fake/$tool
    done
    chmod +x fake/*
    PATH=$PWD/fake:$PATH make -C "$ROOT" BUILD="$PWD/built" deps "$PWD/built/obj/flags"
    [ "$(uniq calls | xargs)" = 'apt-get pkg-config' ]
    grep -q 'yes$' built/obj/flags

    run -0 make -n -C "$ROOT" BUILD="$PWD/built" LIBDW=no
    [[ $output == *'Built without libdw'* ]]
}
