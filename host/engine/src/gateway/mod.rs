//! Serves a redactor over HTTP, in the words of Presidio's analyzer and anonymizer. It logs no text.

mod analyze;
mod anonymize;
mod entities;
mod refusal;
mod server;

pub use server::Gateway;
