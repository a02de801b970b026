#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| agentlogs::fuzzing::database_pages(input));
