//! Generates the GTFS-Realtime messages, with a JSON form that mirrors them as Databús's does:
//! the fields' own names, enums by name, and numbers for 64-bit values.

use heck::ToSnakeCase;
use protox::prost_reflect::{Cardinality, Kind};

const PROTO: &str = "proto/gtfs-realtime.proto";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed={PROTO}");
    let mut compiler = protox::Compiler::new(["proto"])?;
    compiler.open_file(PROTO)?;

    let mut config = prost_build::Config::new();
    config.type_attribute(".", "#[derive(serde::Serialize)]");
    config.enum_attribute(".", r#"#[serde(rename_all = "SCREAMING_SNAKE_CASE")]"#);
    for message in compiler.descriptor_pool().all_messages() {
        for field in message.fields().filter(|field| field.cardinality() == Cardinality::Optional) {
            let path = format!(".{}", field.full_name());
            // Readers of the JSON form know no extensions.
            let skip = if field.name() == "ovapi" {
                "skip"
            } else {
                r#"skip_serializing_if = "Option::is_none""#
            };
            config.field_attribute(&path, format!("#[serde({skip})]"));
            if let Kind::Enum(values) = field.kind() {
                let name = format!("{}::{}", message.name().to_snake_case(), values.name());
                let with = format!("crate::gtfs_realtime::enum_name::<{name}, _>");
                config.field_attribute(&path, format!(r#"#[serde(serialize_with = "{with}")]"#));
            }
        }
    }
    // Most updates have neither, and an update is copied whole.
    config.boxed("StopTimeUpdate.ovapi").boxed("StopTimeUpdate.stop_time_properties");
    config.boxed("FeedEntity.shape").boxed("FeedEntity.trip_modifications");
    Ok(config.compile_fds(compiler.file_descriptor_set())?)
}
