use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use super::*;

const BODY: &str = "0123456789";
const STALL: &str = "<stall>";

/// A server on loopback that writes each reply as it stands, and keeps the requests in lower case.
fn serve(replies: Vec<String>) -> (Url, Arc<Mutex<Vec<String>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = Url::parse(&format!("http://{}/file", listener.local_addr().unwrap())).unwrap();
    let requests = Arc::<Mutex<Vec<String>>>::default();
    let record = requests.clone();
    std::thread::spawn(move || {
        let mut left_open = Vec::new();
        for (reply, stream) in replies.iter().zip(listener.incoming()) {
            let mut stream = stream.unwrap();
            let lines =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            record.lock().unwrap().push(Vec::from_iter(lines).join("\n").to_lowercase());
            stream.write_all(reply.trim_end_matches(STALL).as_bytes()).unwrap();
            left_open.extend(reply.ends_with(STALL).then_some(stream));
        }
    });
    (url, requests)
}

fn reply(status: u16, headers: &str, length: usize, body: &str) -> String {
    format!("HTTP/1.1 {status} X\r\n{headers}Content-Length: {length}\r\nConnection: close\r\n\r\n{body}")
}

fn rest(from: usize, body: &str) -> String {
    reply(206, &format!("Content-Range: bytes {from}-9/10\r\n"), BODY.len() - from, body)
}

fn fetch(url: Url) -> Result<String, DownloadFault> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("file");
    Download { url, token: Some("secret".into()), patience: Duration::from_secs(2) }
        .complete(&file, &drop)?;
    Ok(std::fs::read_to_string(file).unwrap())
}

#[test]
fn it_goes_on_after_a_429_a_cut_and_a_stall_from_where_it_stopped() {
    let (url, requests) = serve(vec![
        String::new(),
        reply(429, "Retry-After: 0\r\n", 0, ""),
        reply(200, "", 10, "012"),
        rest(3, "3456") + STALL,
        STALL.into(),
        rest(7, "789"),
    ]);
    assert_eq!(fetch(url).unwrap(), BODY);
    let requests = requests.lock().unwrap();
    assert!(
        !requests[2].contains("range:")
            && requests[3].contains("range: bytes=3-")
            && requests[5].contains("range: bytes=7-")
    );
}

#[test]
fn a_server_that_knows_no_ranges_sends_it_all_again() {
    let (url, _) = serve(vec![reply(200, "", 10, "0123"), reply(200, "", 10, BODY)]);
    assert_eq!(fetch(url).unwrap(), BODY);
}

#[test]
fn it_gives_up_on_a_server_that_stays_busy_and_asks_only_once_for_what_is_not_there() {
    let (url, _) = serve(vec![reply(503, "Retry-After: 0\r\n", 0, ""); 6]);
    assert_eq!(fetch(url), Err(DownloadFault::GivenUp("status 503".into())));
    let (url, _) = serve(vec![reply(404, "", 0, "")]);
    assert_eq!(fetch(url), Err(DownloadFault::Status(404)));
}

#[test]
fn the_token_follows_a_redirect_within_its_origin_and_no_other() {
    let (elsewhere, there) = serve(vec![reply(200, "", 10, BODY)]);
    let to = |location: &str| reply(302, &format!("Location: {location}\r\n"), 0, "");
    let (url, here) = serve(vec![to("/moved"), to(elsewhere.as_str())]);
    assert_eq!(fetch(url).unwrap(), BODY);
    assert!(here.lock().unwrap()[1].contains("authorization: bearer secret"));
    assert!(!there.lock().unwrap()[0].contains("secret"));
}
