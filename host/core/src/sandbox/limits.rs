use std::time::Duration;

/// What a plugin may use. Start from [`Limits::default`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// Roughly, instructions a call. Default 100 million.
    pub fuel: u64,
    /// More fuel for each list element in the snapshot. Default 50,000.
    pub fuel_per_element: u64,
    /// Time in the plugin, for all the compartments of a call together. It is a backstop for the few loops that
    /// fuel bounds poorly. Default 2 s.
    pub deadline: Duration,
    /// Linear memory of one call. Default 128 MiB.
    pub memory_bytes: usize,
    /// Size of a decision in the host's memory. Default 1 MiB.
    pub result_bytes: usize,
    /// More result for each list element in the snapshot. Default 1 KiB.
    pub result_bytes_per_element: usize,
    /// Size of a component, which bounds the time to compile it. Default 8 MiB.
    pub plugin_bytes: usize,
    /// Calls at once. Further callers wait their turn. Default 8.
    pub concurrency: u32,
    /// Calls of any one policy at once, so that a plugin that spins leaves room for other policies. Default no cap.
    pub concurrency_per_policy: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            fuel: 100_000_000,
            fuel_per_element: 50_000,
            deadline: Duration::from_secs(2),
            memory_bytes: 128 << 20,
            result_bytes: 1 << 20,
            result_bytes_per_element: 1 << 10,
            plugin_bytes: 8 << 20,
            concurrency: 8,
            concurrency_per_policy: u32::MAX,
        }
    }
}
