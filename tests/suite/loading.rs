//! What a GPU refuses to load, and what it then says.

mod on_gpu {
    use crate::{assert_usable, gpu_alone};
    use std::sync::LazyLock;
    use warpq::__private::kernel::Ptx;
    use warpq::__private::protocol::{LAYOUT_COMMENT, fingerprint};
    use warpq::{Compiled, Error, Kernel, Result, Warp};
    use warpq_tests::stacks::{Greedy, Table};

    /// Its PTX is another kernel's, or has the right fingerprint and a wrong instruction.
    #[derive(Clone, Copy, warpq::Param)]
    #[repr(C)]
    struct Impostor<const IS_STALE: bool>;

    impl<const IS_STALE: bool> Kernel for Impostor<IS_STALE> {
        fn run(&self, _: impl Warp) {}
    }

    // SAFETY: neither module can be loaded.
    unsafe impl<const IS_STALE: bool> Compiled for Impostor<IS_STALE> {
        fn ptx(_: bool) -> &'static Ptx {
            static MODULES: LazyLock<[Ptx; 2]> = LazyLock::new(|| {
                let comment = format!("{LAYOUT_COMMENT}{}\n", fingerprint::<Impostor<false>>());
                let text = comment
                    + &Greedy::ptx(false)
                        .text
                        .unwrap()
                        .replace("ret;", "frobnicate;");
                [
                    Ptx {
                        text: Some(text.leak()),
                        ..*Greedy::ptx(false)
                    },
                    *Greedy::ptx(false),
                ]
            });
            &MODULES[usize::from(IS_STALE)]
        }
    }

    /// Only a library is compiled for the GPU, even where a test's kernel has the name of one there.
    mod namesake {
        #[warpq::kernel]
        pub struct Greedy;

        impl warpq::Kernel for Greedy {
            fn run(&self, _: impl warpq::Warp) {}
        }
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn each_refusal_names_its_cause() -> Result<()> {
        let (_alone, device) = gpu_alone();
        assert!(matches!(
            device.launch(Impostor::<true>),
            Err(Error::StalePtx(_))
        ));
        assert!(matches!(
            device.launch(namesake::Greedy),
            Err(Error::NoPtx(_))
        ));
        let cases = [
            (device.launch(Impostor::<false>), "frobnicate"),
            (device.launch(Greedy), "bytes of shared memory"),
            (
                device.run(Table([1; _]), &[0]).map(drop),
                "put large tables in a buffer",
            ),
        ];
        for (result, cause) in cases {
            let message = result.unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
        assert_usable(&device)
    }
}
