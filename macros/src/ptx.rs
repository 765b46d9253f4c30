//! Embedding the PTX that `warpq-build` made. It sets two variables in the host's build:
//!
//! - `WARPQ_PTX` is the folder with a file `<entry>.ptx` for each entry point.
//! - `WARPQ_PTX_IS_STALE` says that those files were compiled from other sources.
//!
//! If the PTX depends on the features of other packages, the folder also has a record of the build script. Cargo
//! does not run the script when those features change, so this module does.

use proc_macro2::TokenStream;
use quote::quote;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, fs, io};

/// An expression for the PTX of `entry`, if the GPU build made any.
pub fn text(entry: &str) -> TokenStream {
    static RERUN: OnceLock<Option<io::Result<Rerun>>> = OnceLock::new();
    static IS_FIRST: AtomicBool = AtomicBool::new(true);
    // Only the library is compiled for the GPU, but the package's programs and tests get the variable too.
    let is_library = ["CARGO_BIN_NAME", "CARGO_TARGET_TMPDIR"]
        .iter()
        .all(|variable| env::var_os(variable).is_none());
    let Some(folder) = env::var_os("WARPQ_PTX")
        .filter(|_| is_library)
        .map(PathBuf::from)
    else {
        return quote!(None);
    };
    if env::var_os("WARPQ_PTX_IS_STALE").is_some() {
        // The host refuses a module that lacks its fingerprint.
        return quote!(Some(""));
    }
    let file = format!("{entry}.ptx");
    let is_first = IS_FIRST.swap(false, Ordering::Relaxed);
    match RERUN.get_or_init(|| Rerun::if_needed(&folder)) {
        None if folder.join(&file).exists() => {
            quote!(Some(include_str!(concat!(env!("WARPQ_PTX"), "/", #file))))
        }
        Some(Ok(rerun)) => {
            let inputs = is_first.then(|| rerun.inputs());
            // Cargo would take an included file that is this new for a change, and compile again.
            match fs::read_to_string(rerun.out_dir.join("ptx").join(file)) {
                Ok(text) => quote!({ #inputs Some(#text) }),
                Err(_) => quote!({ #inputs None }),
            }
        }
        Some(Err(error)) if is_first => {
            let message = format!("the build script failed with this build's features: {error}");
            quote!(compile_error!(#message))
        }
        _ => quote!(None),
    }
}

/// A run of the build script for this compilation alone.
struct Rerun {
    out_dir: PathBuf,
    printed: String,
}

impl Rerun {
    /// Runs the script that is recorded in `folder`, unless it ran as a part of this build.
    fn if_needed(folder: &Path) -> Option<io::Result<Self>> {
        let record = fs::read_to_string(folder.join("script")).ok()?;
        let mut fields = record.split('\0');
        let (cargo, script) = (fields.next()?, fields.next()?);
        if parent_process().is_some_and(|parent| parent == cargo) {
            return None;
        }
        let argument = metadata_argument()?;
        let mut script = Command::new(folder.join(script));
        script
            .current_dir(env::var_os("CARGO_MANIFEST_DIR")?)
            .envs(fields.filter_map(|variable| variable.split_once('=')))
            .env("WARPQ_PTX_COMPILER", &argument)
            // rustc does not pass on Cargo's job server.
            .env_remove("CARGO_MAKEFLAGS");
        Some(Self::run(&mut script, folder.with_file_name(argument)))
    }

    fn run(script: &mut Command, out_dir: PathBuf) -> io::Result<Self> {
        _ = fs::remove_dir_all(&out_dir);
        fs::create_dir_all(&out_dir)?;
        let output = script.env("OUT_DIR", &out_dir).output()?;
        if !output.status.success() {
            return Err(io::Error::other(String::from_utf8_lossy(&output.stderr)));
        }
        let printed = String::from_utf8_lossy(&output.stdout).into_owned();
        let rerun = Self { out_dir, printed };
        (rerun.values("cargo::warning=")).for_each(|warning| eprintln!("warning: {warning}"));
        Ok(rerun)
    }

    fn values(&self, instruction: &str) -> impl Iterator<Item = &str> {
        (self.printed.lines()).filter_map(move |line| line.strip_prefix(instruction))
    }

    /// Items that make Cargo compile this crate again when an input of the GPU's build changes.
    fn inputs(&self) -> TokenStream {
        let is_source =
            |file: &Path| file.is_absolute() && file.is_file() && !file.starts_with(&self.out_dir);
        let files =
            (self.values("cargo::rerun-if-changed=")).filter(|file| is_source(file.as_ref()));
        let variables = self.values("cargo::rerun-if-env-changed=");
        quote! {
            #(const _: usize = include_bytes!(#files).len();)*
            #(const _: Option<&str> = option_env!(#variables);)*
        }
    }
}

/// The compiler's `metadata=HASH`, if it is generating code. Editors, rustdoc and `cargo check` are not.
fn metadata_argument() -> Option<String> {
    let mut arguments: Vec<String> = Vec::new();
    for argument in env::args_os().map(|argument| argument.display().to_string()) {
        match argument.strip_prefix('@').map(fs::read_to_string) {
            Some(Ok(file)) => arguments.extend(file.lines().map(String::from)),
            _ => arguments.push(argument),
        }
    }
    let links = (arguments.iter())
        .any(|argument| argument.contains("dep-info,") && argument.ends_with("link"));
    (arguments.into_iter()).find(|argument| links && argument.starts_with("metadata="))
}

/// The id and the start time of this process's parent, on Linux. `warpq-build` has the same function.
fn parent_process() -> Option<String> {
    let field = |process: &str, index: usize| {
        let status = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
        Some(
            status
                .rsplit_once(") ")?
                .1
                .split(' ')
                .nth(index)?
                .to_owned(),
        )
    };
    let parent = field("self", 1)?;
    Some(format!("{parent} {}", field(&parent, 19)?))
}
