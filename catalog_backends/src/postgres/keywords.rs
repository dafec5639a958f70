//! libpq's keywords, and the places that their values come from.

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::str::FromStr;

use lake::{Result, bail, error};

use super::conninfo;

pub type Environment<'a> = &'a dyn Fn(&str) -> Option<String>;

/// Each keyword with its environment variable, if it has one.
const KEYWORDS: [(&str, &str); 41] = [
    ("application_name", "PGAPPNAME"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("client_encoding", "PGCLIENTENCODING"),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("dbname", "PGDATABASE"),
    ("fallback_application_name", ""),
    ("gssdelegation", ""),
    ("gssencmode", "PGGSSENCMODE"),
    ("gsslib", ""),
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("keepalives", ""),
    ("keepalives_count", ""),
    ("keepalives_idle", ""),
    ("keepalives_interval", ""),
    ("krbsrvname", ""),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS"),
    ("options", "PGOPTIONS"),
    ("passfile", "PGPASSFILE"),
    ("password", "PGPASSWORD"),
    ("port", "PGPORT"),
    ("replication", ""),
    ("require_auth", "PGREQUIREAUTH"),
    ("requirepeer", "PGREQUIREPEER"),
    ("service", "PGSERVICE"),
    ("ssl_max_protocol_version", "PGSSLMAXPROTOCOLVERSION"),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION"),
    ("sslcert", "PGSSLCERT"),
    ("sslcertmode", "PGSSLCERTMODE"),
    ("sslcompression", ""),
    ("sslcrl", "PGSSLCRL"),
    ("sslcrldir", "PGSSLCRLDIR"),
    ("sslkey", "PGSSLKEY"),
    ("sslmode", "PGSSLMODE"),
    ("sslnegotiation", "PGSSLNEGOTIATION"),
    ("sslpassword", ""),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslsni", "PGSSLSNI"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("tcp_user_timeout", ""),
    ("user", "PGUSER"),
];

/// Features that this driver lacks, with the values that do not ask for them. Ignoring one could weaken security.
const UNSUPPORTED: [(&str, &[&str]); 9] = [
    ("gssencmode", &["disable", "prefer"]),
    ("load_balance_hosts", &["disable"]),
    ("replication", &["0", "false", "off", "no"]),
    ("require_auth", &[]),
    ("requirepeer", &[]),
    ("sslcertmode", &["allow"]),
    ("sslcrldir", &[]),
    ("sslnegotiation", &["postgres"]),
    ("sslpassword", &[]),
];

fn pairs(text: &str) -> Result<impl Iterator<Item = (String, String)>> {
    Ok(conninfo::parse(text)?
        .into_iter()
        .map(|pair| (pair.keyword, pair.value)))
}

pub fn is_known(keyword: &str) -> bool {
    KEYWORDS.iter().any(|(known, _)| *known == keyword)
}

pub fn is_secret(keyword: &str) -> bool {
    matches!(keyword, "password" | "sslpassword")
}

pub struct Keywords {
    values: HashMap<String, String>,
    home: Option<PathBuf>,
}

impl Keywords {
    /// The connection string overrides `defaults`, which override a service file, which overrides the environment.
    pub fn gather(text: &str, defaults: &[(String, String)], environment: Environment<'_>) -> Result<Self> {
        let mut values = HashMap::new();
        // A secret may hold a whole connection string, which its other keys override.
        if let Some((_, uri)) = defaults.iter().find(|(keyword, _)| keyword == "uri") {
            values.extend(pairs(uri).map_err(|error| error.context("The secret's URI"))?);
        }
        values.extend(defaults.iter().filter(|(keyword, _)| keyword != "uri").cloned());
        values.extend(pairs(text)?);
        let home = environment("HOME").map(PathBuf::from);
        let mut keywords = Self { values, home };
        let service = keywords.values.get("service").cloned();
        if let Some(service) = service.or_else(|| environment("PGSERVICE")) {
            keywords.add_service(&service, environment)?;
        }
        for (keyword, variable) in KEYWORDS.iter().filter(|(_, variable)| !variable.is_empty()) {
            if let Some(value) = environment(variable) {
                keywords.values.entry((*keyword).to_owned()).or_insert(value);
            }
        }
        keywords.check()?;
        Ok(keywords)
    }

    /// An empty value stands for the default.
    pub fn get(&self, keyword: &str) -> Option<&str> {
        self.values
            .get(keyword)
            .map(String::as_str)
            .filter(|value| !value.is_empty())
    }

    pub fn list(&self, keyword: &str) -> Vec<&str> {
        self.get(keyword)
            .map(|list| list.split(',').map(str::trim).collect())
            .unwrap_or_default()
    }

    pub fn number<T: FromStr>(&self, keyword: &str) -> Result<Option<T>> {
        let parsed = self.get(keyword).map(|value| value.trim().parse()).transpose();
        parsed.map_err(|_| {
            error!(
                InvalidInput,
                "The PostgreSQL connection option {keyword} must be a whole number"
            )
        })
    }

    pub fn choice<T: Copy>(&self, keyword: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let Some(value) = self.get(keyword) else {
            return Ok(None);
        };
        match choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(value)) {
            Some((_, choice)) => Ok(Some(*choice)),
            None => {
                let names = choices.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
                bail!(
                    InvalidInput,
                    "The PostgreSQL connection option {keyword} must be one of {names}"
                )
            }
        }
    }

    /// The file that the keyword names, or else the one in the home directory if that exists.
    pub fn file(&self, keyword: &str, in_home: &str) -> Option<PathBuf> {
        let default = || Some(self.home.as_ref()?.join(in_home)).filter(|path| path.exists());
        self.get(keyword).map(PathBuf::from).or_else(default)
    }

    fn add_service(&mut self, service: &str, environment: Environment<'_>) -> Result<()> {
        if service.is_empty() {
            return Ok(());
        }
        let in_home = || Some(self.home.as_ref()?.join(".pg_service.conf"));
        let personal = environment("PGSERVICEFILE").map(PathBuf::from).or_else(in_home);
        let shared = environment("PGSYSCONFDIR").map(|folder| PathBuf::from(folder).join("pg_service.conf"));
        let heading = format!("[{service}]");
        for path in [personal, shared].into_iter().flatten() {
            let Ok(text) = fs::read_to_string(path) else { continue };
            let mut lines = text
                .lines()
                .map(str::trim)
                .filter(|line| !line.is_empty() && !line.starts_with('#'));
            if !lines.any(|line| line == heading) {
                continue;
            }
            for line in lines.take_while(|line| !line.starts_with('[')) {
                let Some((keyword, value)) = line.split_once('=') else {
                    bail!(
                        InvalidInput,
                        "The PostgreSQL service \"{service}\" has a line that is not keyword=value"
                    );
                };
                self.values
                    .entry(keyword.to_owned())
                    .or_insert_with(|| value.to_owned());
            }
            return Ok(());
        }
        bail!(
            InvalidInput,
            "No service file defines the PostgreSQL service \"{service}\""
        )
    }

    fn check(&self) -> Result<()> {
        if let Some(keyword) = self.values.keys().find(|keyword| !is_known(keyword)) {
            bail!(InvalidInput, "Invalid PostgreSQL connection option \"{keyword}\"");
        }
        for (keyword, harmless) in UNSUPPORTED {
            if self.get(keyword).is_some_and(|value| !harmless.contains(&value)) {
                bail!(
                    NotSupported,
                    "This value of the PostgreSQL connection option {keyword} is not supported"
                );
            }
        }
        Ok(())
    }
}
