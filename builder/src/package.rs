//! Building one package for the GPU.
//!
//! Its library is built as a static library, so that link-time optimization yields one complete PTX file.
//! If the optimized IR has anything that the back end would get wrong, the PTX is generated again from a patched
//! copy.

use crate::cargo::Build;
use crate::features::{self, Feature, Tree};
use crate::host_build::Settings;
use crate::ir::Ir;
use crate::llvm::Llvm;
use crate::toolchain::{Toolchain, host_sysroot};
use crate::{Compiled, Error, compiled, diagnostics, ptx, read, wrapper};
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::Command;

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

impl Package {
    /// Compiles the package's entry points, as a release build.
    pub fn compile(&self, toolchain: &Toolchain) -> Result<Compiled, Error> {
        self.compile_with(toolchain, &Settings::default())
    }

    pub(crate) fn compile_with(
        &self,
        toolchain: &Toolchain,
        settings: &Settings,
    ) -> Result<Compiled, Error> {
        let _lock = toolchain.lock()?;
        let job = Job {
            package: self,
            toolchain,
            settings,
            wrapper: wrapper::path(self, &toolchain.cache),
        };
        let left_out = match &settings.tree {
            Some(host) => features::unify(&job, host)?,
            None => job
                .write_wrapper(&BTreeSet::new())
                .map(|()| BTreeSet::new())?,
        };
        let mut build = job.rustc(&[], "--emit=asm,llvm-ir")?;
        let aborted = !build.succeeded && build.stderr.contains("LLVM ERROR");
        if aborted {
            build = job.rustc(&[], "--emit=llvm-ir")?;
        }
        if !build.succeeded {
            return Err(job.explain(&build)?);
        }
        let ir = read(&build.emitted("ll")?)?;
        let ptx = match Ir::scan(&ir) {
            ir if aborted || ir.has_hazards() => job.generate(&ir)?,
            _ => read(&build.emitted("s")?)?,
        };
        let modules = ptx::Program::parse(&ptx).modules()?;
        let [mut sources, mut gpu_sources] = [build.all_sources()?, build.gpu_sources()?];
        for files in [&mut sources, &mut gpu_sources] {
            files.retain(|file| file.exists() && !file.starts_with(&toolchain.cache));
        }
        let record = compiled::record(self, &gpu_sources, &build.features())?;
        sources.extend(build.manifests());
        // Any local manifest can enable a feature, and an edit can make one that was left out compile.
        let host = settings.tree.iter().flat_map(|tree| &tree.packages);
        sources.extend(host.filter_map(|package| Some(package.folder()?.join("Cargo.toml"))));
        let failed = left_out
            .iter()
            .filter_map(|(package, _)| Some(package.folder()?.join("src")));
        sources.extend(failed.filter(|folder| folder.exists()));
        sources.extend(
            ["Cargo.toml", "Cargo.lock", ".cargo/config.toml"]
                .map(|file| self.workspace.join(file))
                .into_iter()
                .filter(|file| file.exists()),
        );
        Ok(Compiled {
            modules,
            sources,
            variables: build.variables()?,
            left_out: (left_out.iter())
                .map(|(package, name)| format!("{}/{name}", package.name))
                .collect(),
            record,
        })
    }
}

/// The Cargo commands of one compilation.
pub(crate) struct Job<'a> {
    package: &'a Package,
    pub toolchain: &'a Toolchain,
    pub settings: &'a Settings,
    wrapper: PathBuf,
}

impl Job<'_> {
    pub fn write_wrapper(&self, added: &BTreeSet<Feature>) -> Result<(), Error> {
        wrapper::write(self.package, self.settings, added, &self.wrapper)
    }

    /// The packages and features of the GPU's build.
    pub fn tree(&self) -> Result<Tree, Error> {
        Tree::read(self.select_wrapper(self.cargo("tree", &[]).arg("--edges=normal")))
    }

    /// Checks the library with these features `added` to its dependencies.
    pub fn check(&self, added: &BTreeSet<Feature>) -> Result<Build, Error> {
        self.write_wrapper(added)?;
        Build::run(self.select_package(&mut self.cargo("check", &[])))
    }

    /// The PTX of `ir` with its hazards patched, or an error that names the lines of those that cannot be.
    fn generate(&self, ir: &Ir<'_>) -> Result<String, Error> {
        let llvm = Llvm::load(&host_sysroot()?);
        if let (Some(llvm), Some(patched)) = (llvm, ir.patched()) {
            return llvm.generate(&patched);
        }
        let with_lines = self.rustc(&["-Cdebuginfo=line-tables-only"], "--emit=llvm-ir")?;
        if !with_lines.succeeded {
            return Err(Error::Compiler(with_lines.stderr));
        }
        let text = Ir::scan(&read(&with_lines.emitted("ll")?)?).refusals(llvm.is_some());
        let text = diagnostics::relative_to(&self.package.workspace, &text);
        Err(Error::Unsupported(text))
    }

    /// The cause of a build's failure.
    fn explain(&self, build: &Build) -> Result<Error, Error> {
        let errors = build.errors();
        if errors.is_empty() {
            return Ok(Error::Compiler(build.stderr.clone()));
        }
        let mut check = self.toolchain.host_cargo("check");
        let on_host = Build::run(self.select_package(check.env("WARPQ_CPU_ONLY", "1")))?.errors();
        let text = diagnostics::render(&errors, &self.package.workspace);
        Ok(match errors.iter().any(|error| on_host.contains(error)) {
            true => Error::Source(text),
            false => Error::Compiler(text),
        })
    }

    /// Builds the library, with more `flags` for all crates, and has rustc `emit` more for it.
    fn rustc(&self, flags: &[&str], emit: &str) -> Result<Build, Error> {
        let mut cargo = self.cargo("rustc", flags);
        // The library's own crate types may need a linker, as `cdylib` does.
        self.select_package(&mut cargo)
            .args(["--crate-type=staticlib", "--", emit]);
        Build::run(&mut cargo)
    }

    fn cargo(&self, subcommand: &str, flags: &[&str]) -> Command {
        let cfgs = self.settings.cfgs.iter().flat_map(|cfg| ["--cfg", cfg]);
        let flags: Vec<_> = cfgs.chain(flags.iter().copied()).collect();
        (self.toolchain).cargo_with(subcommand, &self.package.name, &flags)
    }

    fn select_package<'a>(&self, cargo: &'a mut Command) -> &'a mut Command {
        self.select_wrapper(cargo)
            .args(["--quiet", "--color=never", "--message-format=json"])
            .args(["--profile=warpq", "--lib", "--package", &self.package.name])
    }

    fn select_wrapper<'a>(&self, cargo: &'a mut Command) -> &'a mut Command {
        let configs = self.settings.configs.iter();
        cargo
            .current_dir(&self.package.workspace)
            .args(configs.flat_map(|config| ["--config", config]))
            .arg("--manifest-path")
            .arg(&self.wrapper)
    }
}
