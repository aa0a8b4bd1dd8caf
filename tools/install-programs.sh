#!/usr/bin/env bash
# Installs the programs that Python's packages do not bring, unless they are there already.
#   install-programs.sh kafka   Java, Maven and the broker's jars
#   install-programs.sh tests   what the tests run against
set -euo pipefail
cd "$(dirname "$0")/.."
export PATH="$PWD/.tools/conda/bin:$PATH:/usr/sbin"

# Each argument is COMMAND=DEBIAN_PACKAGE.
from_debian() {
  local missing=()
  for pair in "$@"; do
    command -v "${pair%%=*}" >/dev/null || missing+=("${pair#*=}")
  done
  ((${#missing[@]})) || return 0
  if ! command -v apt-get >/dev/null; then
    echo "Install these with your system's package manager, and run this again: ${missing[*]}" >&2
    exit 1
  fi
  local root=(env DEBIAN_FRONTEND=noninteractive)
  ((EUID == 0)) || root=(sudo "${root[@]}")
  "${root[@]}" apt-get update -qq
  "${root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# Each argument is COMMAND=CONDA_PACKAGE.
from_conda_forge() {
  local missing=()
  for pair in "$@"; do
    command -v "${pair%%=*}" >/dev/null || missing+=("${pair#*=}")
  done
  ((${#missing[@]})) || return 0
  local conda
  if ! conda=$(command -v micromamba || command -v mamba || command -v conda); then
    echo "Install micromamba, or put these on PATH, and run this again: ${missing[*]}" >&2
    exit 1
  fi
  local action=create
  [[ -d .tools/conda/conda-meta ]] && action=install
  "$conda" "$action" -q -y -p "$PWD/.tools/conda" --override-channels -c conda-forge "${missing[@]}"
}

case "$1" in
kafka)
  from_debian java=default-jre-headless mvn=maven
  rm -rf .tools/kafka
  mvn -q -B -f tools/kafka-pom.xml dependency:copy-dependencies -DoutputDirectory="$PWD/.tools/kafka"
  ;;
tests)
  from_debian chromium=chromium mosquitto=mosquitto openssl=openssl prometheus=prometheus \
    prometheus-alertmanager=prometheus-alertmanager
  # kubectl comes with the server, since one that is on PATH may be too far from its version.
  from_conda_forge buf=buf grpcurl=grpcurl helm=kubernetes-helm docker-compose=docker-compose \
    etcd=etcd kube-apiserver=kubernetes-server kube-apiserver=kubernetes-client
  ;;
esac
