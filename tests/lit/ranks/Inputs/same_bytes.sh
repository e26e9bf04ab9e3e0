#!/bin/sh
# Usage: same_bytes.sh FOLDER "COUNTS" OPTIONS...
# Runs nnmc alone and on each number of ranks, and succeeds if the text, the status and all files but run.json agree.
folder=$1 counts=$2
shift 2
rm -rf "$folder"
for count in alone $counts; do
  launcher="mpirun -n $count"
  [ "$count" = alone ] && launcher=
  mkdir -p "$folder/$count" && cd "$folder/$count" || exit 1
  $launcher nnmc run --quiet --out results "$@" >text 2>errors
  echo "status $?" >>errors
  diff -r -x run.json "$folder/alone" . >&2 || exit 1
done
cat text errors
[ ! -d results ] || ls results
