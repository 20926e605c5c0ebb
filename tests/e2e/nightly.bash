# shellcheck shell=bash
# For tests of nightly, on the lab.

load "${BASH_SOURCE[0]%/*}/lab"

STATE=$LAB_DIR/home/state
export OUT=$STATE/latest

# configure LINE...: more lines for [nightly].
configure() { printf '%s\n' '[sweep]' 'ranks_per_node = 1' 'stall = 5' '[nightly]' "$@" >"$LAB_DIR/home/conf"; }

# nightly [NAME=VALUE...] OPTION...
nightly() {
    local settings=()
    while [[ ${1:-} == [A-Z]*=* ]]; do
        settings+=("$1")
        shift
    done
    lab run env "${settings[@]}" mpidiag nightly --state state --config conf "$@"
}
