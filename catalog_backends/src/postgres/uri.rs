//! Reads `postgresql://[user[:password]@][host[:port][,…]][/dbname][?keyword=value[&…]]`.

use lake::Result;
use percent_encoding::percent_decode_str;

use super::conninfo::{Pair, malformed};

pub fn is_uri(text: &str) -> bool {
    after_scheme(text).is_some()
}

pub fn parse(text: &str) -> Result<Vec<Pair>> {
    let mut pairs = Vec::new();
    let mut add = |keyword: &str, value: String, written: &str| {
        let start = written.as_ptr().addr() - text.as_ptr().addr();
        pairs.push(Pair {
            keyword: keyword.to_owned(),
            value,
            span: start..start + written.len(),
        });
    };
    let mut rest = after_scheme(text).unwrap_or(text);
    // As in libpq, only a slash ends the search for `@`, so a password may hold a bare `?` or `#`.
    let credentials_end = rest.split('/').next().and_then(|authority| authority.rfind('@'));
    if let Some(at) = credentials_end {
        let (user, password) = split(&rest[..at], ':');
        if user.contains('?') {
            return Err(malformed("write the @ in a URI's query as %40"));
        }
        for (keyword, written) in [("user", user), ("password", password)] {
            if !written.is_empty() {
                add(keyword, decode(written)?, written);
            }
        }
        rest = &rest[at + 1..];
    }
    let (location, query) = split(rest, '?');
    let (addresses, dbname) = split(location, '/');
    if dbname.contains('@') {
        return Err(malformed(
            "write a / in a URI's password as %2F, and an @ in its database name as %40",
        ));
    }
    let (hosts, ports): (Vec<_>, Vec<_>) = addresses.split(',').map(host_and_port).collect::<Result<_>>()?;
    for (keyword, list) in [("host", hosts), ("port", ports)] {
        if list.iter().any(|item| !item.is_empty()) {
            add(keyword, decode(&list.join(","))?, addresses);
        }
    }
    if !dbname.is_empty() {
        add("dbname", decode(dbname)?, dbname);
    }
    for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
        match parameter
            .split_once('=')
            .ok_or_else(|| malformed("expected keyword=value in the URI's query"))?
        {
            // JDBC's spelling, which libpq takes too.
            ("ssl", written @ "true") => add("sslmode", "require".to_owned(), written),
            (keyword, written) => add(&decode(keyword)?, decode(written)?, written),
        }
    }
    Ok(pairs)
}

fn after_scheme(text: &str) -> Option<&str> {
    text.strip_prefix("postgresql://")
        .or_else(|| text.strip_prefix("postgres://"))
}

/// Both parts lie within `text`, even when empty.
fn split(text: &str, separator: char) -> (&str, &str) {
    text.split_once(separator).unwrap_or_else(|| text.split_at(text.len()))
}

fn host_and_port(address: &str) -> Result<(&str, &str)> {
    let (host, port) = match address.strip_prefix('[') {
        Some(rest) => {
            let (host, after) = rest
                .split_once(']')
                .ok_or_else(|| malformed("an IPv6 address lacks its ]"))?;
            (host, after.strip_prefix(':').unwrap_or(after))
        }
        None => split(address, ':'),
    };
    if !port.is_empty() && port.parse::<u16>().is_err() {
        return Err(malformed(
            "the URI's port is not a number; write a / in its password as %2F",
        ));
    }
    Ok((host, port))
}

fn decode(written: &str) -> Result<String> {
    let starts_with_hex = |rest: &str| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    match percent_decode_str(written).decode_utf8() {
        Ok(decoded) if written.split('%').skip(1).all(starts_with_hex) => Ok(decoded.into_owned()),
        _ => Err(malformed("the URI has a bad percent-encoding; write a % as %25")),
    }
}
