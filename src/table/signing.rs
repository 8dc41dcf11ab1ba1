//! Ed25519 signatures of tables. One covers everything but itself and the checksum.

use std::fmt;
use std::str::FromStr;

use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};

use super::container;
use crate::error::fail;
use crate::{Error, Result, Table};

/// Keeps a table's signature from standing for anything else that the key signs.
const CONTEXT: &[u8] = b"fsner table signature 1\0";
const PUBLIC_PREFIX: &str = "fsner-public-";
const SECRET_PREFIX: &str = "fsner-secret-";

/// A key that tables are checked against. Its text is `fsner-public-` and 64 hex digits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct PublicKey([u8; 32]);

/// A key that signs tables. Its text is `fsner-secret-` and 64 hex digits.
pub struct SecretKey(SigningKey);

/// The bytes of a key's text. The text is never quoted: it may be a secret.
fn parse(text: &str, prefix: &str) -> Result<[u8; 32]> {
    let text = text.trim_start_matches('\u{FEFF}').trim();
    match (text.strip_prefix(prefix).map(blake3::Hash::from_hex), prefix) {
        (Some(Ok(bytes)), _) => Ok(bytes.into()),
        (None, PUBLIC_PREFIX) if text.starts_with(SECRET_PREFIX) => {
            fail!(Options, "this is a secret key, which belongs where tables are signed; give its public key")
        }
        (None, SECRET_PREFIX) if text.starts_with(PUBLIC_PREFIX) => {
            fail!(Options, "this is a public key; signing takes the secret one")
        }
        _ => fail!(Options, "this is not a key: expected {prefix} and 64 hex digits"),
    }
}

impl FromStr for PublicKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match VerifyingKey::from_bytes(&parse(text, PUBLIC_PREFIX)?) {
            Ok(key) if !key.is_weak() => Ok(Self(key.to_bytes())),
            _ => fail!(Options, "this is not a usable Ed25519 public key; was it mistyped?"),
        }
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PUBLIC_PREFIX}{}", blake3::Hash::from(self.0))
    }
}

impl fmt::Debug for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for SecretKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        parse(text, SECRET_PREFIX).map(Self::from_seed)
    }
}

impl SecretKey {
    /// A new key, from the system's random numbers.
    pub fn generate() -> Result<Self> {
        let mut seed = [0; 32];
        if let Err(cause) = getrandom::fill(&mut seed) {
            fail!(Io, "the system gives no random numbers: {cause}");
        }
        Ok(Self::from_seed(seed))
    }

    /// `seed` must come from the system's source of randomness.
    pub fn from_seed(seed: [u8; 32]) -> Self {
        Self(SigningKey::from_bytes(&seed))
    }

    /// What goes into a secret key's file.
    pub fn to_text(&self) -> String {
        format!("{SECRET_PREFIX}{}", blake3::Hash::from(self.0.to_bytes()))
    }

    /// The key that checks this one's signatures.
    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key().to_bytes())
    }

    /// A copy of `table` with this key's signature in place of any other.
    pub fn sign(&self, table: &Table) -> Result<Table> {
        let mut file = table.as_bytes().to_vec();
        let mut header = container::header(&file);
        (header.signer, header.signature) = (self.public().0, self.0.sign(&message(&file)).to_bytes());
        container::seal(&mut file, header);
        Ok(Table::from_bytes(&file)?.only_for(table.readers()))
    }
}

fn message(file: &[u8]) -> Vec<u8> {
    [CONTEXT, &container::digest(file)].concat()
}

/// The key that signed a whole file, if any did. A signature that does not hold is an error, whoever is trusted.
pub(super) fn signer(file: &[u8]) -> Result<Option<PublicKey>> {
    let header = container::header(file);
    if header.signer == [0; 32] && header.signature == [0; 64] {
        return Ok(None);
    }
    let signature = Signature::from_bytes(&header.signature);
    match VerifyingKey::from_bytes(&header.signer).and_then(|key| key.verify_strict(&message(file), &signature)) {
        Ok(()) => Ok(Some(PublicKey(header.signer))),
        Err(_) => fail!(Untrusted, "the table's signature does not hold: it was changed after it was signed"),
    }
}
