//! The kinds of things that are counted.

/// Declares an enum whose variants are the values of a label.
macro_rules! label_values {
    ($(#[$doc:meta])* $name:ident { $($variant:ident = $text:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub enum $name { $($variant),* }

        impl $name {
            pub(super) const LABELS: &[&str] = &[$($text),*];
        }
    };
}

label_values! {
    /// A call by the user. The last three belong to no space.
    Call {
        Put = "put", Delete = "delete", DeleteRange = "delete_range", Merge = "merge",
        Get = "get", GetMany = "get_many", Exists = "exists", Iter = "iter", Seek = "seek",
        Commit = "commit", Sync = "sync", Snapshot = "snapshot",
    }
}

label_values! {
    /// How the lookup of a key ended: its result, and what answered it.
    Answer {
        AbsentByFilter = "absent filter", AbsentInMemory = "absent memory",
        AbsentInIndex = "absent index", InMemory = "found memory", Inline = "found inline",
        InIndex = "found index", InLog = "found log",
    }
}

label_values! {
    /// What bytes were written for.
    Written { Record = "record", Tombstone = "tombstone", Index = "index", Moved = "moved" }
}

label_values! {
    /// What keeps a moment of the database alive.
    Holder { Snapshot = "snapshot", Iterator = "iterator" }
}

label_values! {
    /// Work on the disk, which is always timed.
    Task {
        Sync = "sync", Segment = "segment", Checkpoint = "checkpoint", Merge = "merge",
        Expiry = "expiry", Filter = "filter", Reclaim = "reclaim", Verify = "verify",
        Backup = "backup",
    }
}

label_values! {
    /// What a writer waited for.
    Wait {
        CommitLock = "commit_lock", Segment = "segment", Pacing = "pacing",
        Checkpoint = "checkpoint", Writeback = "writeback", DiskSpace = "disk_space",
        Expiry = "expiry", Filter = "filter",
    }
}
