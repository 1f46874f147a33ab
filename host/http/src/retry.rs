//! When a service is asked again, and after how long.

use std::time::{Duration, SystemTime};

use backon::{BackoffBuilder, ExponentialBuilder};
use ureq::http::HeaderMap;
use ureq::http::header::RETRY_AFTER;

/// After the first call.
const RETRIES: usize = 5;
const FIRST_WAIT: Duration = Duration::from_millis(250);
/// Whatever the server asks for.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

pub enum Attempt<T> {
    /// Asking again would change nothing.
    Settled(T),
    /// The service is busy or out of reach. It may have said how long to wait.
    Failed { retry_after: Option<Duration> },
}

/// Calls until an attempt is settled, with a `wait` between two that doubles each time.
/// `None` if none was.
pub fn with_retries<T>(mut call: impl FnMut() -> Attempt<T>, mut wait: impl FnMut(Duration)) -> Option<T> {
    let mut waits = ExponentialBuilder::new().with_min_delay(FIRST_WAIT).with_max_times(RETRIES).build();
    loop {
        match call() {
            Attempt::Settled(result) => return Some(result),
            Attempt::Failed { retry_after } => {
                let own_wait = waits.next()?;
                wait(retry_after.unwrap_or(own_wait).min(LONGEST_WAIT));
            }
        }
    }
}

/// How long the server asks to be left alone, in seconds or until a date.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = headers.get(RETRY_AFTER)?.to_str().ok()?;
    match header.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => httpdate::parse_http_date(header).ok()?.duration_since(SystemTime::now()).ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The result, and each wait in milliseconds, when the server first asks for these waits in seconds.
    fn after(failures: &[Option<u64>]) -> (Option<()>, Vec<u128>) {
        let mut failures = failures.iter();
        let mut waits = Vec::new();
        let call = || match failures.next() {
            Some(seconds) => Attempt::Failed { retry_after: seconds.map(Duration::from_secs) },
            None => Attempt::Settled(()),
        };
        (with_retries(call, |wait| waits.push(wait.as_millis())), waits)
    }

    #[test]
    fn waits_double_and_the_sixth_failure_is_the_last() {
        assert_eq!(after(&[None; 5]), (Some(()), vec![250, 500, 1000, 2000, 4000]));
        assert_eq!(after(&[None; 6]), (None, vec![250, 500, 1000, 2000, 4000]));
    }

    #[test]
    fn the_wait_that_a_server_asks_for_is_kept_up_to_two_minutes() {
        assert_eq!(after(&[Some(7), None, Some(3600)]), (Some(()), vec![7000, 500, 120_000]));
    }
}
