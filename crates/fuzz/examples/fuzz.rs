#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| timepoint_fuzz::run_chosen(bytes));
