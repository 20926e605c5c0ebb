#!/bin/bash
# Runs a sweep on a four-node lab, from the build tree given, and takes the lab down again.
set -euo pipefail
lab=$(dirname "$0")/lab.sh
export LAB_DIR=/tmp/mpidiag-demo-$$
trap '"$lab" down; rm -rf "$LAB_DIR"' EXIT
"$lab" up 4
mkdir "$LAB_DIR/opt"
cp -r "$1"/{bin,libexec,share} "$LAB_DIR/opt"
"$lab" run mpidiag submit --wait --nodes 1,2,4 --ranks-per-node 1,2 --bind none,cores --duration 0.5
