#!/bin/sh
# For `go test -exec`: starts a package's tests with the seed that the file `seeds` has for it.
package=$(go list -e -find . 2>/dev/null)
seed=
while read -r name number; do
  if [ "$name" = "$package" ]; then seed=$number; fi
done <"$(dirname "$0")/seeds"

for word; do
  shift
  case $word in
    -test.shuffle=*) if [ -n "$seed" ]; then word=-test.shuffle=$seed; fi ;;
  esac
  set -- "$@" "$word"
done
exec "$@"
