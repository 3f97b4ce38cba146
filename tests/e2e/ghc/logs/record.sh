#!/bin/sh
# Records the logs in this folder afresh, each beside the `+RTS -s` text of the same run.
set -eu
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
ghc -v0 -O -eventlog -rtsopts -outputdir "$scratch" ../Workloads.hs -o "$scratch/single"
ghc -v0 -O -eventlog -rtsopts -outputdir "$scratch" ../Workloads.hs -o "$scratch/threaded" -threaded

# record NAME PROGRAM ARGUMENT...
record() {
    name=$1
    shift
    env -i PATH="$scratch" "$@" "-ol$name.eventlog" "-s$name.txt" >/dev/null || [ "$name" = exit ]
}

record sparks threaded sparks 8000 +RTS -N2 -lf
record parallel-gc threaded heap 40000 +RTS -N3 -l
record three-generations single heap 40000 +RTS -G3 -l
record nonmoving threaded heap 40000 +RTS -N2 -xn -ln
record blocking threaded blocking +RTS -N2 -l
record spans threaded spans +RTS -N2 -l
record exit threaded exit 3 +RTS -N1 -l
record gc-only threaded heap 20000 +RTS -N2 -l-ag

# The fuzzer starts from the smallest logs that hold each kind of event.
cd ../../../fuzz/ghc/corpus/eventlog
seed() {
    name=$1
    shift
    env -i PATH="$scratch" "$@" "-ol$name" >/dev/null
}

seed sparks threaded sparks 100 +RTS -N2 -A64k -lf
seed nonmoving single heap 1500 +RTS -xn -A256k -ln
seed blocking threaded blocking +RTS -N2 -l
seed spans threaded spans +RTS -N1 -l
