//! Finds a password in `~/.pgpass`, whose lines are `host:port:database:user:password`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use lake::{Result, bail};

use super::config::{Config, Host, SOCKET_DIRECTORIES};

/// The file is read for every connection, so that a password can be rotated while a lake is attached.
pub fn password(config: &Config, host: &Host) -> Result<String> {
    if let Some(password) = &config.password {
        return Ok(password.clone());
    }
    let mut hint = "give one in the connection string, a secret, PGPASSWORD or ~/.pgpass".to_owned();
    if let Some(path) = &config.passfile
        && let Some(metadata) = fs::metadata(path).ok().filter(fs::Metadata::is_file)
    {
        let name = if SOCKET_DIRECTORIES.contains(&host.name.as_str()) {
            "localhost"
        } else {
            &host.name
        };
        let wanted = [name, &host.port.to_string(), &config.dbname, &config.user];
        if metadata.permissions().mode() & 0o077 != 0 {
            hint = format!(
                "\"{}\" is ignored because others have access to it (chmod 600)",
                path.display()
            );
        } else if let Ok(bytes) = fs::read(path)
            && let Some(password) = find(&String::from_utf8_lossy(&bytes), wanted)
        {
            return Ok(password);
        }
    }
    bail!(Permission, "the server asks for a password: {hint}")
}

fn find(text: &str, wanted: [&str; 4]) -> Option<String> {
    text.lines()
        .filter(|line| !line.starts_with('#'))
        .find_map(|line| password_if_matching(line, wanted))
}

fn password_if_matching(line: &str, wanted: [&str; 4]) -> Option<String> {
    let mut rest = line;
    for wanted in wanted {
        let is_wildcard = rest.starts_with("*:");
        let (field, after) = read_field(rest);
        if !is_wildcard && field != wanted {
            return None;
        }
        rest = after?;
    }
    let (password, _) = read_field(rest);
    Some(password)
}

/// Returns the field, and what follows its colon if it has one.
fn read_field(text: &str) -> (String, Option<&str>) {
    let mut field = String::new();
    let mut characters = text.chars();
    while let Some(next) = characters.next() {
        match next {
            ':' => return (field, Some(characters.as_str())),
            '\\' => field.push(characters.next().unwrap_or('\\')),
            _ => field.push(next),
        }
    }
    (field, None)
}

#[cfg(test)]
mod tests {
    use super::find;

    #[test]
    fn the_first_matching_line_wins() {
        let text =
            "#db:*:*:*:comment\ndb:1:lake:ann\ndb:1:lake:ann:a\\:b\\\\c:extra\r\n\\*:*:*:*:star\n*:*:*:bob:any\n";
        assert_eq!(find(text, ["db", "1", "lake", "ann"]).unwrap(), "a:b\\c");
        assert_eq!(find(text, ["other", "2", "x", "bob"]).unwrap(), "any");
        assert_eq!(find(text, ["*", "2", "x", "bob"]).unwrap(), "star");
        assert_eq!(find(text, ["db", "2", "lake", "ann"]), None);
        assert_eq!(find(text, ["#db", "1", "lake", "ann"]), None);
    }
}
