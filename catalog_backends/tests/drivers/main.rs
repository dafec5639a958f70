//! Tests against real SQLite files and real PostgreSQL servers. `make test` provides the `PG*` variables.

#![cfg(test)]

mod contract;
mod postgres_login;
mod postgres_network;
mod postgres_values;
mod proxy;
mod server;
mod sqlite_files;
mod sqlite_locks;
mod support;
mod targets;
