//! Puts TLS and SASL, which the mock cluster lacks, in front of its one broker.

use base64::prelude::{BASE64_STANDARD as BASE64, Engine};
use hmac::{EagerHash, Hmac, KeyInit, Mac};
use rustls::ServerConfig;
use sha2::{Digest, Sha256, Sha512};
use std::{io, net::SocketAddr, sync::Arc};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;

pub const USER: &str = "hookline";
pub const PASSWORD: &str = "made-up-kafka-password";
pub const REFUSAL: &str = "the password is wrong";

const METADATA: u8 = 3;
const SASL_HANDSHAKE: u8 = 17;
const API_VERSIONS: u8 = 18;
const SASL_AUTHENTICATE: u8 = 36;
const AUTHENTICATION_FAILED: u8 = 58;
const SALT: &[u8] = b"salt";
const ITERATIONS: usize = 64;

/// Returns its port.
pub async fn start(broker: &str, tls: ServerConfig, asks_for_password: bool) -> u16 {
    let broker: SocketAddr = broker.parse().unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    let tls = TlsAcceptor::from(Arc::new(tls));
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let handshake = tls.accept(client);
            let login = Login {
                is_done: !asks_for_password,
                ..Login::default()
            };
            tokio::spawn(async move { serve(handshake.await?, broker, port, login).await });
        }
    });
    port
}

async fn serve(
    mut client: impl AsyncRead + AsyncWrite + Unpin,
    address: SocketAddr,
    own_port: u16,
    mut login: Login,
) -> io::Result<()> {
    let mut broker = TcpStream::connect(address).await?;
    loop {
        // The API, its version, the request's number, the client's name, and the body.
        let request = read_frame(&mut client).await?;
        let (api, number) = (request[1], &request[4..8]);
        let body = &request[10 + usize::from(request[9])..];
        let response = match api {
            SASL_HANDSHAKE => {
                login.mechanism = String::from_utf8_lossy(&body[2..]).into();
                [number, &[0, 0, 0, 0, 0, 1], body].concat()
            }
            SASL_AUTHENTICATE => match login.answer(&String::from_utf8_lossy(&body[4..])) {
                Some(answer) => [number, &[0, 0, 255, 255], &framed(answer.as_bytes())].concat(),
                None => {
                    let error = [0, AUTHENTICATION_FAILED, 0, REFUSAL.len() as u8];
                    [number, &error, REFUSAL.as_bytes(), &framed(b"")].concat()
                }
            },
            _ if api != API_VERSIONS && !login.is_done => return Ok(()),
            _ => {
                broker.write_all(&framed(&request)).await?;
                let mut response = read_frame(&mut broker).await?;
                match api {
                    API_VERSIONS => offer_sasl(&mut response),
                    METADATA => advertise(&mut response, address.port(), own_port),
                    _ => {}
                }
                response
            }
        };
        client.write_all(&framed(&response)).await?;
        client.flush().await?;
    }
}

async fn read_frame(from: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<u8>> {
    let mut frame = vec![0; from.read_u32().await? as usize];
    from.read_exact(&mut frame).await?;
    Ok(frame)
}

fn framed(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

/// The response has its number, an error, and a list of APIs, each with its range of versions.
fn offer_sasl(response: &mut Vec<u8>) {
    if response[4..6] == [0, 0] {
        response[9] += 2;
        let apis = [
            [0, SASL_HANDSHAKE, 0, 0, 0, 1],
            [0, SASL_AUTHENTICATE, 0, 0, 0, 0],
        ];
        response.splice(10..10, apis.concat());
    }
}

fn advertise(response: &mut [u8], old_port: u16, new_port: u16) {
    let address = |port: u16| [&b"127.0.0.1\0\0"[..], &port.to_be_bytes()].concat();
    let (old, new) = (address(old_port), address(new_port));
    let start = memchr::memmem::find(response, &old).unwrap();
    response[start..start + new.len()].copy_from_slice(&new);
}

#[derive(Default)]
struct Login {
    mechanism: String,
    /// SCRAM's first two messages.
    exchanged: Option<String>,
    is_done: bool,
}

impl Login {
    /// `None` refuses it.
    fn answer(&mut self, message: &str) -> Option<String> {
        let answer = match (&*self.mechanism, &self.exchanged) {
            ("PLAIN", _) => (message == format!("\0{USER}\0{PASSWORD}")).then(String::new),
            (_, None) => {
                let nonce = message.strip_prefix(&format!("n,,n={USER},r="))?;
                let challenge = format!("r={nonce}x,s={},i={ITERATIONS}", BASE64.encode(SALT));
                self.exchanged = Some(format!("n={USER},r={nonce},{challenge}"));
                return Some(challenge);
            }
            ("SCRAM-SHA-256", Some(exchanged)) => verify::<Sha256>(exchanged, message),
            (_, Some(exchanged)) => verify::<Sha512>(exchanged, message),
        };
        self.is_done = answer.is_some();
        answer
    }
}

/// Checks the client's proof as RFC 5802 says, and gives the server's.
fn verify<H: EagerHash + Digest>(exchanged: &str, message: &str) -> Option<String> {
    let sign = |key: &[u8], text: &[u8]| {
        let mac = Hmac::<H>::new_from_slice(key).unwrap();
        mac.chain_update(text).finalize().into_bytes().to_vec()
    };
    let xor = |a: &[u8], b: &[u8]| Vec::from_iter(a.iter().zip(b).map(|(a, b)| a ^ b));
    let mut round = sign(PASSWORD.as_bytes(), &[SALT, &[0, 0, 0, 1]].concat());
    let mut salted = round.clone();
    for _ in 1..ITERATIONS {
        round = sign(PASSWORD.as_bytes(), &round);
        salted = xor(&salted, &round);
    }

    let (unproved, proof) = message.split_once(",p=")?;
    let signed = format!("{exchanged},{unproved}");
    let client_key = sign(&salted, b"Client Key");
    let expected = xor(
        &client_key,
        &sign(&H::digest(&client_key), signed.as_bytes()),
    );
    let own_proof = sign(&sign(&salted, b"Server Key"), signed.as_bytes());
    (proof == BASE64.encode(expected)).then(|| format!("v={}", BASE64.encode(own_proof)))
}
