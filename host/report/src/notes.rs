//! The notes that say how to read the figures, under each protocol.

use leakmeter_protocol::Protocol;

/// To open a note with. Protocol 1's results never had it, and keep their bytes.
pub fn protocol_sentence(protocol: Protocol) -> String {
    match protocol {
        Protocol::V1 => String::new(),
        Protocol::V2 => format!("Protocol {}. ", protocol.number()),
    }
}

pub fn interval_key(protocol: Protocol) -> String {
    let key = match protocol {
        Protocol::V1 => {
            "Brackets hold 95% intervals. * Too few groups or events: the true interval is likely wider."
        }
        Protocol::V2 => "Brackets hold 95% intervals.",
    };
    protocol_sentence(protocol) + key
}

/// What the columns of a table of detectors mean.
pub fn detection_measures(protocol: Protocol) -> &'static str {
    match protocol {
        Protocol::V1 => {
            "Leak rate is the share of gold spans whose value, or a word of it, can still be read anywhere \
             in the document. Exposure is the share with a letter or digit left unmasked in place. \
             Over-masking is the share of all other text that was masked. Lower is better in all three. \
             Masking exactly the gold shows the floor of the leak rate."
        }
        Protocol::V2 => {
            "A value is missed if a letter or digit of it is left unmasked, apart from fillers such as \
             \"Mr\". Names are the people and the direct identifiers. Over-masking is the share of all other \
             letters and digits that was masked. Leak rate counts values that can be read anywhere in the \
             record, so even masking exactly the gold has one. Lower is better in all."
        }
    }
}
