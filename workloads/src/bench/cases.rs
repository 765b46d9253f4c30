//! The list of cases.

use super::Unit::{BillionsPerSecond, Microseconds, MillionsPerSecond, Milliseconds};
use super::graphs::Input::{Grid, Rmat};
use super::{BenchError, Sampler, Unit, by_device, graphs, host, limits, queues, service, trees};
use warpq::Device;
use warpq::queue::{Fifo, Sharded, TryFifo};

type SetUp = fn(&Device) -> Result<Sampler, BenchError>;

/// A benchmark.
pub struct Case {
    /// Its name.
    pub name: &'static str,
    /// How its figure is given.
    pub unit: Unit,
    /// Allocates and uploads what it needs.
    pub set_up: SetUp,
}

const fn case(name: &'static str, unit: Unit, set_up: SetUp) -> Case {
    Case { name, unit, set_up }
}

/// The device's limits, and warpq's cases with their quick baselines.
#[rustfmt::skip]
pub static CASES: &[Case] = &[
    case("copy_limit", BillionsPerSecond, limits::copy),
    case("atomic_limit", BillionsPerSecond, limits::atomic),
    case("sha1_limit", BillionsPerSecond, limits::sha1),
    case("launch", Microseconds, limits::launch),
    case("locked", MillionsPerSecond, queues::locked),
    case("bare_counter", BillionsPerSecond, queues::bare_counter),
    case("fifo_try", BillionsPerSecond, queues::full_grid::<TryFifo>),
    case("fifo", BillionsPerSecond, queues::full_grid::<Fifo>),
    case("sharded_try", BillionsPerSecond, queues::full_grid::<Sharded>),
    case("bulk", BillionsPerSecond, queues::bulk),
    case("small_run", Microseconds, trees::small_run),
    case("enqueued_run", Microseconds, trees::enqueued_run),
    case("million_seeds", Milliseconds, trees::million_seeds),
    case("binary_tree", BillionsPerSecond, trees::binary_tree),
    case("uts_t1xl", Milliseconds, |device| trees::tree(device, by_device(device, "T1XL", "T1"), false)),
    case("uts_t1xl_audited", Milliseconds, |device| trees::tree(device, by_device(device, "T1XL", "T1"), true)),
    case("uts_t3l", Milliseconds, |device| trees::tree(device, by_device(device, "T3L", "T3"), false)),
    case("queens_17", Milliseconds, trees::queens),
    case("bfs_grid", Milliseconds, |device| graphs::bfs(device, Grid)),
    case("bfs_grid_launches", Milliseconds, |device| graphs::bfs_by_launches(device, Grid)),
    case("bfs_rmat", Milliseconds, |device| graphs::bfs(device, Rmat)),
    case("bfs_rmat_launches", Milliseconds, |device| graphs::bfs_by_launches(device, Rmat)),
    case("sssp_grid", Milliseconds, |device| graphs::sssp(device, Grid)),
    case("sssp_rmat", Milliseconds, |device| graphs::sssp(device, Rmat)),
    case("components_grid", Milliseconds, |device| graphs::components(device, Grid)),
    case("components_rmat", Milliseconds, |device| graphs::components(device, Rmat)),
    case("nbody", Milliseconds, |device| trees::nbody(device, false)),
    case("round_trip", Microseconds, |device| service::round_trip(device, 50)),
    case("round_trip_p99", Microseconds, |device| service::round_trip(device, 99)),
    case("service_stream", MillionsPerSecond, service::stream),
];

/// The baselines that take seconds, and the CPU back end.
#[rustfmt::skip]
pub static SLOW_CASES: &[Case] = &[
    case("components_grid_serial", Milliseconds, |device| graphs::serial_components(device, Grid)),
    case("components_rmat_serial", Milliseconds, |device| graphs::serial_components(device, Rmat)),
    case("nbody_direct", Milliseconds, |device| trees::nbody(device, true)),
    case("cpu_bulk", MillionsPerSecond, host::bulk),
    case("cpu_bulk_array_queue", MillionsPerSecond, host::array_queue),
    case("cpu_uts_t1l", Milliseconds, |_| host::tree("T1L")),
    case("cpu_uts_t1l_rayon", Milliseconds, |_| host::rayon_tree("T1L")),
    case("cpu_uts_t3l", Milliseconds, |_| host::tree("T3L")),
    case("cpu_uts_t3l_rayon", Milliseconds, |_| host::rayon_tree("T3L")),
];
