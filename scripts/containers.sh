# shellcheck shell=bash
# Sourced, after lib.sh, by the scripts that use buildah.

apt_install buildah=buildah

base_image=$(sed -n 's/^FROM \(.*\) AS build$/\1/p' Dockerfile)

# A local image of that name wins, so these scripts also work with no image registry in reach.
pull_if_missing() { buildah inspect --type image "$1" &>/dev/null || buildah pull --quiet "$1" >&2; }

# build_dockerfile BUILDAH-ARGUMENT...
build_dockerfile() {
  pull_if_missing "$base_image"
  buildah build --layers --pull-never "$@" .
}
