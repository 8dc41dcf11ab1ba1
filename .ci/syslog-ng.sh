#!/usr/bin/env bash
# Unpacks Debian's syslog-ng into target/syslog-ng, where the tests look first. Installing it would remove rsyslog.
set -euo pipefail
folder=$(dirname "$0")/../target/syslog-ng
[ -x "$folder/syslog-ng" ] && exit
root=()
[ "$(id -u)" = 0 ] || root=(sudo)
mkdir -p "$folder"
cd "$folder"
"${root[@]}" apt-get update -qq
apt-get download -qq syslog-ng-core
"${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get satisfy -qq -y --no-install-recommends \
    "$(dpkg-deb --field syslog-ng-core_*.deb Depends)"
dpkg-deb --extract syslog-ng-core_*.deb .
cat >syslog-ng <<'END'
#!/bin/sh
here=$(dirname "$0")
LD_LIBRARY_PATH=$here/usr/lib/syslog-ng exec "$here/usr/sbin/syslog-ng" --module-path="$(echo "$here"/usr/lib/syslog-ng/[0-9]*)" "$@"
END
chmod +x syslog-ng
