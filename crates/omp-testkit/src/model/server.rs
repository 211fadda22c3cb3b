//! HTTP/1.1 on one connection, with the control over each byte that tests of broken streams need.

use super::{Reply, Request, Wire, reply::Interruption};
use std::{
    collections::BTreeMap,
    io::{self, BufRead, BufReader, Read, Write},
    net::TcpStream,
    thread::sleep,
};

/// Ends when either side hangs up.
pub fn serve(connection: TcpStream, answer: impl Fn(&Request) -> Reply) -> io::Result<()> {
    connection.set_nodelay(true)?;
    let mut reader = BufReader::new(&connection);
    loop {
        let request = read(&mut reader)?;
        write(&connection, &request, &answer(&request))?;
    }
}

fn read(reader: &mut impl BufRead) -> io::Result<Request> {
    let mut head = Vec::new();
    while !head.ends_with(b"\r\n\r\n") {
        if reader.read_until(b'\n', &mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let mut fields = [httparse::EMPTY_HEADER; 64];
    let mut parsed = httparse::Request::new(&mut fields);
    parsed.parse(&head).map_err(io::Error::other)?;
    let headers: BTreeMap<_, _> = parsed
        .headers
        .iter()
        .map(|field| (field.name.to_lowercase(), String::from_utf8_lossy(field.value).into_owned()))
        .collect();
    let mut raw = String::new();
    reader
        .take(headers.get("content-length").and_then(|length| length.parse().ok()).unwrap_or(0))
        .read_to_string(&mut raw)?;
    let target = parsed.path.unwrap_or_default();
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let (method, body) = (parsed.method.unwrap_or_default().to_owned(), serde_json::from_str(&raw).unwrap_or_default());
    Ok(Request { method, path: path.to_owned(), query: query.to_owned(), headers, raw, body })
}

fn write(mut connection: &TcpStream, request: &Request, reply: &Reply) -> io::Result<()> {
    sleep(reply.wait);
    let headers: String = reply.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let with_type = |usual: &str| match headers.to_lowercase().contains("content-type:") {
        true => headers.clone(),
        false => format!("{headers}content-type: {usual}\r\n"),
    };
    if let Some((status, body)) = &reply.whole {
        let head = format!("HTTP/1.1 {status} Scripted\r\n{}", with_type("application/json"));
        return connection.write_all(format!("{head}content-length: {}\r\n\r\n{body}", body.len()).as_bytes());
    }
    let wire = request.wire().unwrap_or(Wire::Chat);
    let head = format!("HTTP/1.1 200 OK\r\n{}transfer-encoding: chunked\r\n\r\n", with_type(wire.content_type()));
    connection.write_all(head.as_bytes())?;
    let input_tokens = reply.input_tokens.unwrap_or(request.raw.len() as u64 / 4);
    for event in reply.raw.clone().unwrap_or_else(|| wire.events(reply, input_tokens)) {
        connection.write_all(&[format!("{:x}\r\n", event.len()).as_bytes(), &event, b"\r\n"].concat())?;
        sleep(reply.delay);
        if let Some((marker, interruption)) = &reply.interruption
            && String::from_utf8_lossy(&event).contains(marker)
        {
            if *interruption == Interruption::Stall {
                io::copy(&mut connection, &mut io::sink())?;
            }
            return Err(io::ErrorKind::ConnectionAborted.into());
        }
    }
    connection.write_all(b"0\r\n\r\n")
}
