//! PyTorch and NVIDIA's libraries take gigabytes, so environments that lock the same ones share them.

use crate::entry::lock_file::Lock;

fn is_of_pytorch(requirement: &str) -> bool {
    let is_library = requirement.starts_with("nvidia-") && !requirement.starts_with("nvidia-ml-py");
    is_library || requirement.starts_with("torch==") || requirement.starts_with("triton==")
}

/// The lock of what is shared, and that of the rest. `None` for one that does not pin PyTorch.
pub fn split(lock: &Lock) -> Option<[Lock; 2]> {
    let mut shared = Lock { name: "pytorch.txt".into(), text: String::new() };
    let mut rest = Lock { name: lock.name.clone(), text: String::new() };
    let mut is_shared = false;
    for line in lock.text.split_inclusive('\n') {
        if !line.starts_with(' ') {
            is_shared = is_of_pytorch(line);
        }
        // A comment says which package asked for this one, and so differs from lock to lock.
        if !line.trim_start().starts_with('#') {
            if is_shared { &mut shared } else { &mut rest }.text += line;
        }
    }
    // An option, such as another index, holds for the whole file.
    let has_options = rest.text.lines().any(|line| line.starts_with('-'));
    let has_pytorch = shared.text.lines().any(|line| line.starts_with("torch=="));
    (has_pytorch && lock.is_whole() && !has_options && !rest.text.is_empty()).then_some([shared, rest])
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use leakmeter_files::embedded;

    use crate::entry::lock_file;

    #[test]
    fn all_shipped_locks_share_one_pytorch() {
        let locks = embedded::under("envs").filter_map(|(name, _)| lock_file::shipped(name));
        let with_pytorch = Vec::from_iter(locks.filter(|lock| lock.text.contains("\ntorch==")));
        let shared =
            BTreeSet::from_iter(with_pytorch.iter().map(|lock| super::split(lock).unwrap()[0].text.clone()));
        assert!(with_pytorch.len() >= 3 && shared.len() == 1);
    }
}
