//! Requests to a token endpoint.

use super::TIMEOUT;
use crate::Host;
use anyhow::{Context, Result, anyhow, ensure};
use base64::{
    Engine,
    engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD},
};
use omp_ai::http;
use omp_core::{id, json::string, text::one_line};
use ring::{rand::SystemRandom, signature};
use serde_json::{Value, json};

/// Asks for a token as the client that `login` describes, and puts the answer into `login`. Empty fields are not sent.
pub async fn request(host: &Host, login: &mut Value, grant: &[(&str, &str)]) -> Result<()> {
    let (url, client, secret) =
        (string(&login["tokenUrl"]), string(&login["clientId"]), string(&login["clientSecret"]));
    let (mut request, mut form) = (host.http(url)?.post(url), grant.to_vec());
    form.push(("resource", string(&login["resource"])));
    match string(&login["tokenAuth"]) {
        "client_secret_basic" if !secret.is_empty() => request = request.basic_auth(client, Some(secret)),
        "none" => form.push(("client_id", client)),
        _ => form.extend([("client_id", client), ("client_secret", secret)]),
    }
    form.retain(|(_, value)| !value.is_empty());
    let request = request.form(&form);
    let refuser = http::display(url);
    let (status, answer) = http::exchange(request, TIMEOUT).await?;
    ensure!(answer["access_token"].is_string(), "{refuser} gave no token: {}", refusal(status, &answer));
    for (from, to) in [("access_token", "access"), ("refresh_token", "refresh"), ("scope", "scope")] {
        if answer[from].is_string() {
            login[to] = answer[from].clone();
        }
    }
    let seconds = answer["expires_in"].as_i64().unwrap_or(i32::MAX.into());
    login["expires"] = json!(id::now_ms().saturating_add(seconds.saturating_mul(1000)));
    Ok(())
}

pub fn refusal(status: u16, answer: &Value) -> String {
    one_line(&format!("{status} {} {}", string(&answer["error"]), string(&answer["error_description"])), 300)
}

/// Proves to `audience` that the client holds its key (RFC 7523), a P-256 key in PKCS#8 PEM.
pub fn assertion(client: &str, audience: &str, pem: &str) -> Result<String> {
    const WRONG_KEY: &str = "`oauth.privateKey` is not a P-256 key in PKCS#8 PEM";
    let body: String = pem.lines().map(str::trim).filter(|line| !line.starts_with("-----")).collect();
    let (der, random) = (STANDARD.decode(body).context(WRONG_KEY)?, SystemRandom::new());
    let key = signature::EcdsaKeyPair::from_pkcs8(&signature::ECDSA_P256_SHA256_FIXED_SIGNING, &der, &random);
    let key = key.map_err(|_| anyhow!(WRONG_KEY))?;
    let now = id::now_ms() / 1000;
    let claims = json!({ "iss": client, "sub": client, "aud": audience, "iat": now, "exp": now + 300, "jti": id::random_hex(16) });
    let signed = [json!({ "alg": "ES256", "typ": "JWT" }), claims]
        .map(|part| URL_SAFE_NO_PAD.encode(part.to_string()))
        .join(".");
    let proof = key.sign(&random, signed.as_bytes()).map_err(|_| anyhow!(WRONG_KEY))?;
    Ok(format!("{signed}.{}", URL_SAFE_NO_PAD.encode(proof.as_ref())))
}
