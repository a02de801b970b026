#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| agentlogs::fuzzing::protobuf(input));
