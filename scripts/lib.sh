# shellcheck shell=bash
# What the scripts share. Sourcing it moves to the root of the project.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

target=${CARGO_TARGET_DIR:-$PWD/target}

has() { command -v "$1" >/dev/null; }

# Before the PATH, what was unpacked for the tests; after it, where Debian keeps servers.
PATH=$target/tools:$PATH:/usr/sbin$(printf ':%s' /usr/lib/postgresql/*/bin)

# Prepared statements work in transaction mode from 1.21.
has_pgbouncer() {
  has pgbouncer && pgbouncer --version | awk -F '[ .]' 'NR == 1 { new = $2 > 1 || $3 >= 21 } END { exit !new }'
}
