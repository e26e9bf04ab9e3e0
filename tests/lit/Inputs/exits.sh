#!/bin/sh
# Usage: exits.sh STATUS COMMAND...
# Succeeds if the command ends with that status. Its two streams are joined, for FileCheck.
expected=$1
shift
"$@" 2>&1
actual=$?
[ "$actual" -eq "$expected" ] && exit 0
echo "the exit status was $actual, not $expected" >&2
exit 1
