//! The generated headers are fresh, and bad arguments are refused.

use cbindgen::{Builder, Config, Language};
use std::ffi::CStr;
use std::path::Path;
use warpq_capi::{WarpqConfig, warpq_create};

/// With `WARPQ_REGENERATE` set, writes the headers instead.
#[test]
fn the_headers_match_the_rust() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    for (source, header, prefix) in [
        ("src/lib.rs", "warpq.h", None),
        (
            "device/src/exports.rs",
            "warpq_device.h",
            Some("__device__"),
        ),
    ] {
        let mut config = Config::default();
        (config.language, config.documentation) = (Language::C, true);
        config.header =
            Some("/* Generated from the Rust by `cargo xtask headers`. Do not edit. */".into());
        (
            config.pragma_once,
            config.cpp_compat,
            config.usize_is_size_t,
        ) = (true, true, true);
        config.function.prefix = prefix.map(String::from);
        let (mut text, path) = (Vec::new(), folder.join("include").join(header));
        Builder::new()
            .with_config(config)
            .with_src(folder.join(source))
            .generate()
            .unwrap()
            .write(&mut text);
        if std::env::var_os("WARPQ_REGENERATE").is_some() {
            std::fs::write(&path, &text).unwrap();
        }
        assert!(
            std::fs::read(path).unwrap() == text,
            "{header} is stale: run `cargo xtask headers`"
        );
    }
}

#[test]
fn a_bad_configuration_gets_a_message() {
    for (device, item_bytes, causes) in [
        (0, 12, ["not 12"; 2]),
        (999, 4, ["no NVIDIA driver", "no GPU 999"]),
    ] {
        let (config, mut queue) = (
            WarpqConfig {
                device,
                item_bytes,
                capacity: 8,
                audit_items: 0,
                timeout_ms: 0,
            },
            std::ptr::null_mut(),
        );
        // SAFETY: both pointers are valid, and a failure's message is a C string.
        let message =
            unsafe { CStr::from_ptr(warpq_create(&config, &mut queue)) }.to_string_lossy();
        assert!(
            queue.is_null() && causes.iter().any(|cause| message.contains(cause)),
            "{message}"
        );
    }
}
