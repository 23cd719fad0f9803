#!/bin/sh
# Starts the bundled Postgres. Hookline's user is no superuser, and `postgres` logs in only from inside the pod.
set -eu
sql() { postgres --single -D "$1" -c exit_on_error=on -c log_min_error_statement=panic postgres >/dev/null; }

if [ ! -d "$PGDATA" ]; then
  new=$PGDATA.new
  rm -rf "$new"
  initdb "$new" --username postgres --encoding UTF8 --locale C --auth-local trust --auth-host scram-sha-256
  echo 'host all all all scram-sha-256' >>"$new/pg_hba.conf"
  printf '%s\n' 'CREATE ROLE hookline LOGIN CREATEROLE' 'CREATE DATABASE hookline OWNER hookline' | sql "$new"
  mv "$new" "$PGDATA"
fi

# Mounting a volume can loosen its permissions, and the Secret can be newer than the data.
chmod 700 "$PGDATA"
sql "$PGDATA" <<SQL
ALTER ROLE hookline PASSWORD '$(cat /credentials/postgres-password)'
SQL
exec postgres -c listen_addresses='*' -c unix_socket_directories=/tmp "$@"
