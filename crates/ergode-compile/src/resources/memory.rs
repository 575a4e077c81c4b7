//! Asking for memory before taking it, since a failed allocation aborts and
//! Linux kills a process that overcommits.

use std::fs::read_to_string;
use std::path::Path;

/// Less than this is taken without asking, which costs some system calls.
pub const SMALL: usize = 16 << 20;

/// Fails unless this many more bytes can be had. The message completes a
/// sentence about what needs them.
pub fn require(bytes: usize) -> Result<(), String> {
    require_with_spare(bytes, 0)
}

/// The same, with `spare` more bytes of address space that won't be touched.
pub fn require_with_spare(bytes: usize, spare: usize) -> Result<(), String> {
    if bytes < SMALL {
        return Ok(());
    }
    // The trial is never touched. It meets limits on address space, and those
    // of systems that don't overcommit.
    let is_granted = || {
        std::hint::black_box(&mut Vec::<u8>::new())
            .try_reserve_exact(bytes.saturating_add(spare))
            .is_ok()
    };
    let shortfall = match free_on_machine()
        .into_iter()
        .chain(free_in_control_groups(Path::new("/")))
        .min()
    {
        Some(free) if free < bytes => format!("only {} is free", show(free)),
        _ if is_granted() => return Ok(()),
        _ => "the system won't give this process that much".to_owned(),
    };
    Err(format!(
        "would take {} more memory, and {shortfall}",
        show(bytes)
    ))
}

fn free_on_machine() -> Option<usize> {
    let table = read_to_string("/proc/meminfo").ok()?;
    (entry(&table, "MemAvailable:")? + entry(&table, "SwapFree:")?).checked_mul(1024)
}

/// Containers and batch schedulers set these limits. Cached files count as
/// free.
fn free_in_control_groups(root: &Path) -> Option<usize> {
    let groups = read_to_string(root.join("proc/self/cgroup")).ok()?;
    let own = groups.lines().find_map(|line| line.strip_prefix("0::/"))?;
    let free = |group: &Path| {
        let read = |name| read_to_string(root.join("sys/fs/cgroup").join(group).join(name)).ok();
        let limit: usize = read("memory.max")?.trim().parse().ok()?;
        Some(limit.saturating_sub(entry(&read("memory.stat")?, "anon ")?))
    };
    Path::new(own).ancestors().filter_map(free).min()
}

fn entry(table: &str, key: &str) -> Option<usize> {
    table.lines().find_map(|line| {
        line.strip_prefix(key)?
            .split_whitespace()
            .next()?
            .parse()
            .ok()
    })
}

fn show(bytes: usize) -> String {
    match bytes as f64 {
        bytes @ ..1e9 => format!("{:.0} MB", bytes / 1e6),
        bytes => format!("{:.1} GB", bytes / 1e9),
    }
}

#[test]
fn the_tightest_control_group_counts() {
    let root = std::env::temp_dir().join(format!("ergode-groups-{}", std::process::id()));
    let write = |path: String, text: String| {
        std::fs::create_dir_all(root.join(&path).parent().unwrap()).unwrap();
        std::fs::write(root.join(path), text).unwrap();
    };
    for (group, limit, used) in [
        (".", "9000", 3000),
        ("job", "5000", 1000),
        ("job/step", "max", 9),
        ("full", "5", 6),
    ] {
        write(
            format!("sys/fs/cgroup/{group}/memory.max"),
            format!("{limit}\n"),
        );
        write(
            format!("sys/fs/cgroup/{group}/memory.stat"),
            format!("anon {used}\nfile 700\nanon_thp 1\n"),
        );
    }
    // A container sees its own group as the root, and version 1 has no line
    // that starts with 0.
    for (groups, free) in [
        ("1:cpu:/full\n0::/job/step\n", Some(4000)),
        ("0::/\n", Some(6000)),
        ("0::/hidden/from/here\n", Some(6000)),
        ("0::/full\n", Some(0)),
        ("4:memory:/job\n", None),
    ] {
        write("proc/self/cgroup".into(), groups.into());
        assert_eq!(free_in_control_groups(&root), free, "{groups}");
    }
    std::fs::remove_dir_all(root).unwrap();
}
