//! Tests of the worker's authentication and TLS.

use async_nats::ConnectOptions;
use base64::prelude::*;
use nkeys::KeyPair;
use serde_json::{Value, json};

use crate::nats::*;
use crate::*;

#[track_caller]
fn works(broker: &Broker, flags: &str) {
    let worker = broker.worker(&format!("ssh.fsner {flags}"));
    worker.says("Tagging");
    broker.send(&[LINE]);
    broker.settle();
    assert_eq!(broker.read("out")[0].json()["text"], LINE);
}

#[track_caller]
fn is_refused(dir: &TestDir, flags: &str, cause: &str) {
    let (status, _, err) = dir.attempt(&format!("worker ssh.fsner --input in --output out {flags}"), "");
    assert!(status == 1 && err.contains(cause) && !err.contains("wrong-secret"), "{status} {err}");
}

#[test]
#[ignore = "needs nats-server"]
fn a_password_or_a_token_comes_from_the_url() {
    let dir = TestDir::new();
    let broker = Broker::with_config(&dir, r#"authorization { user: ana, password: "p@ss" }"#)
        .with_client(ConnectOptions::with_user_and_password("ana".into(), "p@ss".into()));
    is_refused(&dir, &format!("--nats nats://ana:wrong-secret@{}", broker.address), "authorization violation");
    works(&broker, &format!("--nats nats://ana:p%40ss@{}", broker.address));

    let dir = TestDir::new();
    let broker = Broker::with_config(&dir, "authorization { token: sesame }")
        .with_client(ConnectOptions::with_token("sesame".into()));
    works(&broker, &format!("--nats nats://sesame@{}", broker.address));
}

#[test]
#[ignore = "needs nats-server"]
fn an_nkey_comes_from_its_file() {
    let (dir, user) = (TestDir::new(), KeyPair::new_user());
    dir.write("user.nk", format!("{}\r\n{}\r\n", user.seed().unwrap(), user.public_key()));
    let config = format!("authorization {{ users: [{{ nkey: {} }}] }}", user.public_key());
    let broker = Broker::with_config(&dir, &config).with_client(ConnectOptions::with_nkey(user.seed().unwrap()));
    is_refused(&dir, &format!("--nats {} --creds ssh.txt", broker.address), "ssh.txt holds neither");
    works(&broker, "--creds user.nk");
}

/// What `nsc` would issue.
fn jwt(issuer: &KeyPair, subject: &KeyPair, kind: &str, mut nats: Value) -> String {
    (nats["type"], nats["version"]) = (kind.into(), 2.into());
    let claims = json!({"iss": issuer.public_key(), "sub": subject.public_key(), "name": kind, "iat": 1, "nats": nats});
    let parts = [json!({"typ": "JWT", "alg": "ed25519-nkey"}), claims];
    let signed = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(issuer.sign(signed.as_bytes()).unwrap()))
}

#[test]
#[ignore = "needs nats-server"]
fn a_credentials_file_opens_an_operators_server() {
    let dir = TestDir::new();
    let (operator, user) = (KeyPair::new_operator(), KeyPair::new_user());
    let (system, account) = (KeyPair::new_account(), KeyPair::new_account());
    let unlimited = |names: &str| names.split(' ').map(|name| (name, -1)).collect::<Value>();
    let limits = unlimited("subs data payload conn mem_storage disk_storage streams consumer");
    let config = format!(
        "operator: {}\nsystem_account: {1}\nresolver: MEMORY\nresolver_preload {{ {1}: {2}, {3}: {4} }}",
        jwt(&operator, &operator, "operator", json!({})),
        system.public_key(),
        jwt(&operator, &system, "account", json!({"limits": unlimited("subs data payload conn")})),
        account.public_key(),
        jwt(&operator, &account, "account", json!({"limits": limits})),
    );
    let block = |name, content| format!("-----BEGIN {name}-----\n{content}\n------END {name}------\n\n");
    let creds = block("NATS USER JWT", jwt(&account, &user, "user", unlimited("subs data payload")))
        + &block("USER NKEY SEED", user.seed().unwrap());
    dir.write("user.creds", creds.replace('\n', "\r\n"));
    let broker = Broker::with_config(&dir, &config).with_client(ConnectOptions::with_credentials(&creds).unwrap());
    works(&broker, "--creds user.creds");
}

#[test]
#[ignore = "needs nats-server and openssl"]
fn tls_checks_both_sides() {
    let dir = TestDir::new();
    dir.make_certificates();
    let config = "tls { cert_file: server.pem, key_file: server.key, ca_file: ca.pem, verify: true }";
    let options = ConnectOptions::new().add_root_certificates(dir.path("ca.pem"));
    let options = options.add_client_certificate(dir.path("client.pem"), dir.path("client.key"));
    let broker = Broker::with_config(&dir, config).with_client(options);
    let nats = format!("--nats tls://{}", broker.address);
    is_refused(&dir, &format!("{nats} --tls-ca stranger.pem"), "UnknownIssuer");
    is_refused(&dir, &format!("{nats} --tls-ca ca.pem"), "--tls-cert");
    is_refused(&dir, &format!("{nats} --tls-ca missing.pem"), "cannot read missing.pem");
    works(&broker, &format!("{nats} --tls-ca ca.pem --tls-cert client.pem --tls-key client.key"));
}
