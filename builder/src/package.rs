//! Building one package for the GPU.
//!
//! A generated wrapper depends on the package and is built as a static library, so that link-time
//! optimization yields one complete PTX file. Building the package's own manifest would miss its
//! workspace's patches when it is a dependency, and write a lock file into its folder.

use crate::toolchain::{TARGET, Toolchain, run};
use crate::{Error, Module, at, ptx, write_if_changed};
use std::fs;
use std::path::{Path, PathBuf};
use toml::{Table, Value, toml};

/// A package whose library declares tasks or kernels.
pub struct Package {
    /// Its name.
    pub name: String,
    /// The folder with its manifest.
    pub folder: PathBuf,
    /// The features to enable.
    pub features: Vec<String>,
    /// The folder of the workspace whose lock file, patches and Cargo configuration apply.
    pub workspace: PathBuf,
}

/// A package's PTX.
pub struct Compiled {
    /// A module for each entry point. The text does not depend on where anything was built.
    pub modules: Vec<Module>,
    /// The files that it was made from.
    pub sources: Vec<PathBuf>,
}

impl Package {
    /// Compiles the package's entry points.
    pub fn compile(&self, toolchain: &Toolchain) -> Result<Compiled, Error> {
        let _lock = toolchain.lock()?;
        let name = format!("{}-ptx", self.name);
        let wrapper = toolchain.cache.join(&name);
        write_if_changed(
            &wrapper.join("Cargo.toml"),
            &self.wrapper_manifest(&name)?.to_string(),
        )?;
        write_if_changed(
            &wrapper.join("lib.rs"),
            "#![no_std]\nextern crate kernels;\n",
        )?;
        let lock_file = self.workspace.join("Cargo.lock");
        if let Ok(locked) = fs::read_to_string(&lock_file) {
            write_if_changed(&wrapper.join("Cargo.lock"), &locked)?;
        }
        let assembly = wrapper.join("all.ptx");
        run(toolchain
            .cargo("rustc", &self.name)
            .current_dir(&self.workspace)
            .args([
                "--quiet",
                "--profile=warpq",
                "--color=never",
                "--manifest-path",
            ])
            .arg(wrapper.join("Cargo.toml"))
            .args(["--", &format!("--emit=asm={}", assembly.display())]))?;

        let library = format!("lib{}.d", name.replace('-', "_"));
        let mut sources = dependencies(
            &toolchain
                .cache
                .join("target")
                .join(TARGET)
                .join("warpq")
                .join(library),
        )?;
        sources.extend([
            self.folder.join("Cargo.toml"),
            self.workspace.join("Cargo.toml"),
            lock_file,
        ]);
        sources.retain(|source| source.exists() && !source.starts_with(&toolchain.cache));
        let modules = ptx::split(&fs::read_to_string(&assembly).map_err(at(&assembly))?)?;
        Ok(Compiled { modules, sources })
    }

    fn wrapper_manifest(&self, name: &str) -> Result<Table, Error> {
        let (package, features) = (self.name.as_str(), self.features.clone());
        let folder = self.folder.display().to_string();
        let mut manifest = toml! {
            cargo-features = ["trim-paths"]

            [package]
            name = name
            version = "0.0.0"
            edition = "2024"

            [workspace]

            [lib]
            path = "lib.rs"
            crate-type = ["staticlib"]

            [dependencies.kernels]
            package = package
            path = folder
            default-features = false
            features = features

            [profile.warpq]
            inherits = "release"
            lto = "fat"
            codegen-units = 1
            panic = "abort"
            trim-paths = "all"
        };
        manifest.extend(self.patches()?.map(|patches| ("patch".into(), patches)));
        Ok(manifest)
    }

    /// The workspace's `[patch]` table, with its paths made absolute.
    fn patches(&self) -> Result<Option<Value>, Error> {
        let path = self.workspace.join("Cargo.toml");
        let text = fs::read_to_string(&path).map_err(at(&path))?;
        let mut manifest: Table = text
            .parse()
            .map_err(|error| at(&path)(std::io::Error::other(error)))?;
        let mut patches = manifest.remove("patch");
        let sources = patches.iter_mut().filter_map(Value::as_table_mut).flatten();
        for (_, patch) in sources
            .filter_map(|(_, source)| source.as_table_mut())
            .flatten()
        {
            if let Some(Value::String(path)) = patch.get_mut("path") {
                *path = self.workspace.join(&path).display().to_string();
            }
        }
        Ok(patches)
    }
}

/// The files that a Makefile rule depends on.
fn dependencies(rule_file: &Path) -> Result<Vec<PathBuf>, Error> {
    let rule = fs::read_to_string(rule_file)
        .map_err(at(rule_file))?
        .replace("\\ ", "\0");
    Ok(rule
        .split_whitespace()
        .skip(1)
        .map(|path| path.replace('\0', " ").into())
        .collect())
}

impl Compiled {
    /// Makes the `.ptx` files in `folder` be these modules.
    pub fn write(&self, folder: &Path) -> Result<(), Error> {
        for module in &self.modules {
            write_if_changed(&folder.join(module.file_name()), &module.text)?;
        }
        self.strays(folder)
            .into_iter()
            .try_for_each(|path| fs::remove_file(&path).map_err(at(&path)))
    }

    /// The files in `folder` that [`Compiled::write`] would add, change or remove.
    pub fn stale_files(&self, folder: &Path) -> Vec<PathBuf> {
        let differs = |module: &Module| {
            let path = folder.join(module.file_name());
            fs::read_to_string(&path)
                .ok()
                .is_none_or(|text| text != module.text)
                .then_some(path)
        };
        self.modules
            .iter()
            .filter_map(differs)
            .chain(self.strays(folder))
            .collect()
    }

    /// The generated files in `folder` that belong to no module.
    fn strays(&self, folder: &Path) -> Vec<PathBuf> {
        let paths = fs::read_dir(folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        paths
            .filter(|path| {
                self.modules
                    .iter()
                    .all(|module| !path.ends_with(module.file_name()))
            })
            .filter(|path| fs::read_to_string(path).is_ok_and(|text| text.starts_with(ptx::BANNER)))
            .collect()
    }
}
