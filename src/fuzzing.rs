//! What must hold for any input to the parsers that this crate wrote. `.fuzz/` calls these.

use std::io::Write;
use std::sync::LazyLock;

use crate::container::sqlite;
use crate::decode::{Layers, Syntax};
use crate::detect::{Detector, Hunter, Marker, rules};
use crate::host::files::side_files;
use crate::json::Outline;

static DETECTOR: LazyLock<Detector> = LazyLock::new(|| Detector::new(rules::built_in()));

/// Finds, hunts and overwrites whatever is in `block`, and returns the result.
fn redacted(block: &[u8], syntax: Syntax) -> Vec<u8> {
    let (mut layers, mut edited) = (Layers::default(), block.to_vec());
    layers.peel(block, syntax);
    assert!(layers.disguised().all(|stretch| stretch.start <= block.len()));
    let findings = DETECTOR.scan(&layers);
    let huntable = findings.iter().filter(|found| DETECTOR.is_huntable(&found.claim));
    let sightings = Hunter::new(huntable.map(|found| found.claim.needle.clone()).collect()).scan(&layers);
    for spot in
        findings.into_iter().map(|found| found.spot).chain(sightings.into_iter().map(|(_, spot)| spot))
    {
        assert!(spot.span.start < spot.span.end && spot.span.end <= block.len());
        Marker::new("fuzz", None).stamp(&mut layers, &mut edited, &spot);
    }
    edited
}

/// Any text has an outline, and valid JSON stays valid when it is redacted.
pub fn json(block: &[u8]) {
    for at in (0..block.len()).step_by(block.len() / 4 + 1) {
        let outline = Outline::around(block, at, at % 2 == 0);
        outline
            .node_at(at)
            .ancestors()
            .flat_map(|node| node.fields())
            .for_each(|field| drop((field.key(), field.text())));
    }
    let parses =
        |text: &[u8]| serde_json::from_slice::<serde_json::Value>(text).is_ok_and(|json| json.is_object());
    let edited = redacted(block, Syntax::Json);
    assert!(!parses(block) || parses(&edited));
}

pub fn decoders(block: &[u8]) {
    redacted(block, Syntax::Text);
}

pub fn protobuf(block: &[u8]) {
    redacted(block, Syntax::Protobuf);
}

/// The first 2048 bytes are a database, and the rest its log.
pub fn database_pages(bytes: &[u8]) {
    let (main, log) = bytes.split_at(bytes.len().min(2048));
    let mut file = tempfile::NamedTempFile::new().expect("a temporary file");
    let log_path = side_files(file.path()).log;
    file.write_all(main).and_then(|()| std::fs::write(&log_path, log)).expect("room to write");
    let _ = sqlite::read_raw_pages(file.path());
    std::fs::remove_file(log_path).expect("the log is there");
}
