//! The connection to NATS. A worker waits for a server that is down, but not for one that refuses it at the start.

use std::error::Error;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use async_nats::{Client, ConnectErrorKind, ConnectOptions, Event, ServerAddr};
use tokio::sync::Notify;

use super::WarnOnce;
use crate::io::Usage;

const RETRY: Duration = Duration::from_millis(500);

/// A server that has vanished without a word is given up after three of these.
const PING: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
#[command(next_help_heading = "Connection")]
pub struct ConnectArgs {
    /// The servers, between commas: nats://HOST:PORT or tls://HOST:PORT, with USER:PASSWORD@ or TOKEN@ if need be
    #[arg(long, value_name = "URL", default_value = "nats://127.0.0.1:4222")]
    nats: String,
    /// A NATS credentials file, or a file with an NKey seed
    #[arg(long, value_name = "FILE")]
    creds: Option<PathBuf>,
    /// Demand TLS, and trust the certificates in this PEM file [default: the system's]
    #[arg(long, value_name = "FILE")]
    tls_ca: Option<PathBuf>,
    /// Show the server the certificate in this PEM file
    #[arg(long, value_name = "FILE")]
    tls_cert: Option<PathBuf>,
    /// That certificate's key [default: in its file]
    #[arg(long, value_name = "FILE")]
    tls_key: Option<PathBuf>,
}

impl ConnectArgs {
    /// The client reconnects by itself from then on, for ever. It tells `lost` each time that it must.
    pub async fn connect(&self, warnings: &Arc<WarnOnce>, lost: &Arc<Notify>) -> Result<Client> {
        // No message quotes the URL, which may hold a password.
        let servers = self.nats.split(',').map(|url| url.trim().parse()).collect::<Result<Vec<ServerAddr>, _>>();
        let servers = servers.map_err(|error| Usage(format!("--nats: {error}")))?;
        if servers.iter().any(|server| server.is_websocket() || server.host().is_empty()) {
            Err(Usage("--nats: expected nats://HOST:PORT or tls://HOST:PORT".into()))?;
        }
        let places: Vec<_> = servers.iter().map(|server| format!("{}:{}", server.host(), server.port())).collect();
        loop {
            let error =
                match self.options(&servers, Arc::clone(warnings), Arc::clone(lost))?.connect(&servers[..]).await {
                    Ok(client) => return Ok(client),
                    Err(error) => error,
                };
            let cause = format!("cannot connect to NATS at {}: {error}", places.join(", "));
            match error.kind() {
                ConnectErrorKind::Io if is_tls_failure(&error) => bail!("{cause}; see --tls-ca and --tls-cert"),
                ConnectErrorKind::Io | ConnectErrorKind::Dns | ConnectErrorKind::TimedOut => warnings.report(cause),
                _ => bail!(cause),
            }
            tokio::time::sleep(RETRY).await;
        }
    }

    fn options(&self, servers: &[ServerAddr], warnings: Arc<WarnOnce>, lost: Arc<Notify>) -> Result<ConnectOptions> {
        let options = ConnectOptions::new().name("fsner").max_reconnects(None).ping_interval(PING);
        let options = options.event_callback(move |event| {
            match event {
                Event::Connected => warnings.end(),
                Event::Disconnected => {
                    warnings.report("the connection to NATS is lost".into());
                    lost.notify_one();
                }
                Event::ServerError(_) | Event::ClientError(_) => warnings.report(format!("NATS: {event}")),
                _ => log::debug!("NATS: {event}"),
            }
            std::future::ready(())
        });
        self.with_tls(self.with_credentials(options, servers)?)
    }

    fn with_credentials(&self, mut options: ConnectOptions, servers: &[ServerAddr]) -> Result<ConnectOptions> {
        let decode = |part: &str| percent_encoding::percent_decode_str(part).decode_utf8_lossy().into_owned();
        match servers.iter().find_map(|server| Some((server.username()?, server.password()))) {
            Some((user, Some(password))) => options = options.user_and_password(decode(user), decode(password)),
            Some((token, None)) => options = options.token(decode(token)),
            None => {}
        }
        let Some(path) = &self.creds else { return Ok(options) };
        let text = crate::files::keys::read_text(path)?;
        // As `nk -gen user` prints it, perhaps with the public key.
        match text.split_whitespace().find(|word| word.starts_with("SU")).filter(|_| !text.contains("JWT--")) {
            Some(seed) => Ok(options.nkey(seed.into())),
            None => (options.credentials(&text))
                .map_err(|error| anyhow!("{} holds neither credentials nor an NKey seed: {error}", path.display())),
        }
    }

    fn with_tls(&self, mut options: ConnectOptions) -> Result<ConnectOptions> {
        for path in [&self.tls_ca, &self.tls_cert, &self.tls_key].into_iter().flatten() {
            std::fs::File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
            options = options.require_tls(true);
        }
        if let Some(path) = &self.tls_ca {
            options = options.add_root_certificates(path.clone());
        }
        match (&self.tls_cert, &self.tls_key) {
            (Some(cert), key) => Ok(options.add_client_certificate(cert.clone(), key.as_ref().unwrap_or(cert).clone())),
            (None, Some(_)) => Err(Usage("--tls-key needs --tls-cert".into()))?,
            (None, None) => Ok(options),
        }
    }
}

/// A certificate that either side refuses comes to us as a failure to read.
fn is_tls_failure(error: &async_nats::ConnectError) -> bool {
    let cause = error.source().and_then(|cause| cause.downcast_ref::<std::io::Error>()?.get_ref());
    cause.is_some_and(|cause| cause.is::<rustls::Error>())
}
